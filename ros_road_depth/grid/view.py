"""The camera's part in the grid."""

from collections.abc import Collection
from dataclasses import dataclass

from ros_road_depth.frame import Frame
from ros_road_depth.fusion.stage import FusedDepth
from ros_road_depth.road.scene import build_scene
from ros_road_depth.road.stage import Road
from ros_road_depth.stereo.stage import Disparity
from ros_road_depth.support.arrays import Array
from ros_road_depth.terrain.relief import Relief


@dataclass(frozen=True)
class View:
    """`own` is the depth that the cameras give by themselves. All else in `fused` is the LiDAR's, or filled in."""

    mask: Array
    fused: FusedDepth
    own: Array | None
    relief: Relief | None


def view_of(
    frame: Frame, road: Road | None, fused: FusedDepth | None, stereo: Disparity | None, sensors: Collection[str]
) -> View | None:
    """None for a camera that cannot see, or has no depth."""
    if not (road and fused and "camera" in sensors):
        return None
    if fused.estimated:
        scene = build_scene(fused, frame.camera)
        relief = Relief.of_ground(scene.ground) if scene else None
        return View(road.mask, fused, None if "lidar" in sensors else fused.depth, relief)
    own = None
    if "stereo" in sensors:
        own = stereo.depth if stereo else None if "lidar" in sensors else fused.depth
    return View(road.mask, fused, own, road.relief)
