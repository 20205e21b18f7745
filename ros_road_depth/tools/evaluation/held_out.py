"""Truth for a drive that has none: the returns of rings that the pipeline is not given."""

from dataclasses import replace

import numpy as np

from ros_road_depth.frame import Frame
from ros_road_depth.geometry.scan import Scan
from ros_road_depth.lidar.rings import ring_numbers
from ros_road_depth.lidar.stage import LidarStage
from ros_road_depth.support.arrays import Array


def hold_out_rings(frame: Frame, every: int, lidar: LidarStage) -> tuple[Frame, Array]:
    """The frame with one ring in `every`, and the depth of the other rings' returns."""
    assert frame.scan and frame.lidar_to_camera is not None
    thinned = Scan(frame.scan.points[ring_numbers(frame.scan) % every == 0])
    whole, kept = (
        lidar(scan, frame.lidar_to_camera, frame.camera, frame.motion).sparse for scan in (frame.scan, thinned)
    )
    return replace(frame, scan=thinned), np.where(np.isnan(kept), whole, np.float32(np.nan))
