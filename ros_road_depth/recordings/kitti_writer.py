"""Writing frames as a KITTI benchmark folder."""

from pathlib import Path

import numpy as np

from ros_road_depth.frame import Frame
from ros_road_depth.support.files import write_png


def kitti_calibration(frame: Frame) -> str:
    assert frame.rig and frame.lidar_to_camera is not None
    left = np.column_stack([frame.camera.matrix, np.zeros(3)])
    right = left - np.outer([1, 0, 0], [0, 0, frame.rig.principal_offset, frame.rig.focal_baseline])
    entries = {"P2": left, "P3": right, "R0_rect": np.eye(3), "Tr_velo_to_cam": frame.lidar_to_camera[:3]}
    return "".join(f"{name}: {' '.join(map(str, matrix.ravel()))}\n" for name, matrix in entries.items())


def write_kitti_frame(folder: Path, frame: Frame) -> None:
    """For a frame with all sensors."""
    assert frame.right is not None and frame.scan
    for name in ("image_2", "image_3", "velodyne", "calib"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    write_png(folder / f"image_2/{frame.name}.png", frame.left)
    write_png(folder / f"image_3/{frame.name}.png", frame.right)
    frame.scan.points.tofile(folder / f"velodyne/{frame.name}.bin")
    (folder / f"calib/{frame.name}.txt").write_text(kitti_calibration(frame), encoding="utf-8")
