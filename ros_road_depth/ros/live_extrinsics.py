"""A node's extrinsics, from its `calibration` parameter or TF, and the static transforms that it adds to TF."""

from contextlib import suppress
from importlib.util import find_spec
from typing import Any

import numpy as np
from rclpy.node import Node

from ros_road_depth.errors import InputError
from ros_road_depth.frame import Frame
from ros_road_depth.messages.extrinsics import Extrinsics, NoTransforms, Transforms
from ros_road_depth.messages.poses import static_transform, viewpoint_transform
from ros_road_depth.messages.topics import INPUTS, viewpoint_of
from ros_road_depth.recordings.sources import is_bag, open_calibration
from ros_road_depth.ros.parameters import declare_text
from ros_road_depth.support.resources import user_path

HAS_TF = find_spec("tf2_ros") is not None


class LiveExtrinsics:
    """Nothing is loaded or listened to before the first call."""

    def __init__(self, node: Node) -> None:
        self._node, self._loaded, self._transforms = node, list[Extrinsics](), list[Transforms]()
        text = declare_text(node, "calibration", "", "A calibration file or a bag. Empty takes extrinsics from TF.")
        self.path = user_path(text) if text else None

    def __call__(self) -> Extrinsics:
        """A calibration that failed is tried again, so that mending the file needs no restart."""
        if not self._transforms:
            self._transforms.append(_listen(self._node))
        if not self._loaded:
            calibration = open_calibration(self.path, self.topics()) if self.path else None
            self._loaded.append(Extrinsics(calibration, self._transforms[0]))
        return self._loaded[0]

    def topics(self) -> dict[str, str]:
        """As remapped, since a bag with several cameras serves as the calibration of the one in use."""
        return {name: self._node.resolve_topic_name(topic) for name, topic in INPUTS.items()}


def _listen(node: Node) -> Transforms:
    if not HAS_TF:
        return NoTransforms()
    from ros_road_depth.ros.tf import TfLookup

    return TfLookup(node)


class StaticLinks:
    """Publishes the calibration, and a viewpoint for RViz."""

    def __init__(self, node: Node, extrinsics: LiveExtrinsics) -> None:
        from ros_road_depth.ros.tf import broadcaster

        self._extrinsics, self._send, self._viewpoint = (
            extrinsics,
            broadcaster(node),
            viewpoint_of(node.get_namespace()),
        )
        self._sent_for: Frame | None = None
        with suppress(InputError):
            self._send(self._calibration(None))

    def update(self, frame: Frame) -> None:
        """A frame without a camera changes nothing that one with a camera has set."""
        last = self._sent_for
        if last and (not frame.camera or (last.camera and _same_camera(last, frame))):
            return
        with suppress(InputError):
            self._send([*self._calibration(frame.axes.rectification), viewpoint_transform(frame, self._viewpoint)])
            self._sent_for = frame

    def _calibration(self, rectification: Any) -> list[Any]:
        """A bag's tree goes out as it is, since one link of our own could close a loop when the bag plays it too."""
        calibration, path = self._extrinsics().calibration, self._extrinsics.path
        if path and is_bag(path):
            from ros_road_depth.recordings.bag_file import BagFile

            return BagFile(path, self._extrinsics.topics(), strict=False).static_transforms
        known = calibration and calibration.lidar_to_camera is not None
        return [static_transform(calibration, 0, rectification)] if calibration and known else []


def _same_camera(one: Frame, other: Frame) -> bool:
    return one.axes.camera == other.axes.camera and np.array_equal(one.axes.rectification, other.axes.rectification)
