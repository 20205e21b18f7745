"""Getting a stage ready before a real frame waits for it."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import numpy as np
from std_msgs.msg import Header

from ros_road_depth.frame import Frame
from ros_road_depth.geometry.camera import Camera, StereoRig
from ros_road_depth.geometry.scan import Scan
from ros_road_depth.messages.cameras import decode_info
from ros_road_depth.messages.images import decode_disparity, disparity_message
from ros_road_depth.messages.topics import INPUTS
from ros_road_depth.settings import Settings
from ros_road_depth.stereo.stage import Disparity
from ros_road_depth.support.inference import gpu_providers

if TYPE_CHECKING:
    from ros_road_depth.ros.stage_node import StageNode


def _noise(camera: Camera) -> np.ndarray:
    return np.random.default_rng(0).integers(0, 256, (*camera.shape, 3), np.uint8)


# Small made-up inputs, which make each stage compile its kernels.
CAMERA = Camera(128, 64, 80.0, 80.0, 63.5, 8.0)
RIG = StereoRig(CAMERA, 0.1)
IMAGE = _noise(CAMERA)
GROUND = 1 / np.maximum(CAMERA.rays()[1], 0.02)[:, None] * np.ones(CAMERA.shape, np.float32)
SCAN = Scan.from_xyz(CAMERA.unproject(GROUND, GROUND < 20))
FRAME = Frame("", 1, CAMERA, IMAGE, np.roll(IMAGE, -4, axis=1), RIG, SCAN, np.eye(4), pose=np.eye(4))


def received_disparity() -> Disparity:
    return decode_disparity(disparity_message(Disparity.from_depth(GROUND, 100.0), RIG, 1, Header()), None)


@contextmanager
def on_the_cpu(settings: Settings) -> Iterator[Settings]:
    """For a stand-in that only compiles kernels, and logs nothing. A GPU would build an engine for the made-up size."""
    logging.disable(logging.INFO)
    try:
        yield settings.changed({"compute.provider": "cpu"})
    finally:
        logging.disable(logging.NOTSET)


class AtRealSize:
    """Runs a stage once on a made-up frame of the rig's own size, as soon as the drivers' CameraInfos tell it.

    A GPU provider builds its engine for each size, and a standby's first real frame is the worst time for that.
    """

    def __init__(self, node: "StageNode", sides: tuple[str, ...], run: Callable[[Frame], object]) -> None:
        self._node, self._run = node, run
        self.again()
        self._infos = [node.camera_infos(INPUTS[f"{side}_info"], lambda: self._due).recent for side in sides]

    def again(self) -> None:
        self._due = bool(gpu_providers(self._node.settings.compute))

    def poll(self) -> None:
        if self._due and all(self._infos):
            self._due = False
            with self._node.diagnostics.guard("warm-up"):
                left, *right = (decode_info(infos[0]) for infos in self._infos)
                image, rig = _noise(left.camera), left.rig_with(right[0]) if right else None
                frame = Frame("", 1, left.camera, image, image if rig else None, rig)
                self._run(frame.reduced(self._node.settings.camera))
