"""Small made-up inputs that make each stage compile its kernels before a real frame waits for it."""

import numpy as np

from ros_road_depth.fusion.stage import FusedDepth
from ros_road_depth.geometry.camera import Camera, StereoRig
from ros_road_depth.geometry.scan import Scan

CAMERA = Camera(128, 64, 80.0, 80.0, 63.5, 8.0)
RIG = StereoRig(CAMERA, 0.1)
IMAGE = np.full((*CAMERA.shape, 3), 100, np.uint8)
_GROUND = 1 / np.maximum(CAMERA.rays()[1], 0.02)[:, None] * np.ones(CAMERA.shape, np.float32)
FUSED = FusedDepth(_GROUND, np.full(CAMERA.shape, 200, np.uint8))
SCAN = Scan.from_xyz(CAMERA.unproject(_GROUND, _GROUND < 20))
