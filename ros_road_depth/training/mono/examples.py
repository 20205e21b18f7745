"""Frames prepared for training the monocular network, labelled by our own LiDAR and stereo depth."""

from dataclasses import dataclass

import cv2
import numpy as np

from ros_road_depth.errors import InputError
from ros_road_depth.frame import Frame
from ros_road_depth.fusion.confidence import SIGMA_OF_CONFIDENCE
from ros_road_depth.geometry.camera import Camera
from ros_road_depth.mono.network_input import FOCAL
from ros_road_depth.pipeline import Pipeline
from ros_road_depth.recordings.labels import CAMVID_SKY, camvid_frames
from ros_road_depth.support.arrays import Array, shrunk
from ros_road_depth.training.frames import Source

# Kept a little larger than the network's input, so that zooming in stays sharp.
KEPT_SCALE = 1.25
CAMVID_FOCAL = 480.0


@dataclass(frozen=True)
class MonoExample:
    """`label` has the channels log depth, its weight, sky, and its weight."""

    image: Array
    camera: Camera
    label: Array


def load_mono_examples(source: Source, pipeline: Pipeline, _: np.random.Generator) -> list[MonoExample]:
    """A CamVid folder teaches only the sky."""
    if examples := [_from_classes(*pair) for pair in camvid_frames(source.folder)]:
        return examples
    frames = (frame for frame in source.frames() if frame.scan or frame.right is not None)
    if examples := [_from_frame(frame, pipeline) for frame in frames]:
        return examples
    raise InputError(f"{source.name} holds no frame with LiDAR or stereo to learn depth from")


def _from_frame(frame: Frame, pipeline: Pipeline) -> MonoExample:
    result = pipeline(frame)
    if result.fused is None or not (result.lidar or result.stereo):
        raise InputError(f"frame {frame.name} gives no depth: {'; '.join(result.problems)}")
    sky = _plain_sky(frame) & (np.isnan(result.lidar.dense) if result.lidar else True)
    # Stereo smears the outline of trees and roofs into the sky.
    known = np.isfinite(result.fused.depth) & (cv2.dilate(sky.view(np.uint8), np.ones((7, 7), np.uint8)) == 0)
    depth = np.where(known, result.fused.depth, 1)
    weight = known / (1 + (SIGMA_OF_CONFIDENCE[result.fused.confidence] / depth / 0.15) ** 2)
    below_horizon = np.arange(frame.camera.height)[:, None] > frame.camera.cy
    return _example(frame.left, frame.camera, [np.log(depth), weight, sky, sky | known | below_horizon])


def _plain_sky(frame: Frame) -> Array:
    """Smooth, bright or blue, above the horizon, and joined to the top of the image."""
    blue, _, red = cv2.split(frame.left)
    smooth = cv2.morphologyEx(blue, cv2.MORPH_GRADIENT, np.ones((5, 5), np.uint8)) < 10
    likely = smooth & (blue >= red) & ((blue > 235) | (blue > red.astype(int) + 50))
    likely[max(int(frame.camera.cy), 0) :] = False
    regions = cv2.connectedComponents(likely.view(np.uint8))[1]
    return likely & np.isin(regions, regions[0])


def _from_classes(image: Array, classes: Array) -> MonoExample:
    height, width = classes.shape
    camera, nothing = Camera(width, height, CAMVID_FOCAL, CAMVID_FOCAL, width / 2, height / 2), np.zeros(classes.shape)
    return _example(image, camera, [nothing, nothing, classes == CAMVID_SKY, nothing + 1])


def _example(image: Array, camera: Camera, planes: list[Array]) -> MonoExample:
    kept = camera.resized(
        round(camera.width * KEPT_SCALE * FOCAL / camera.fx), round(camera.height * KEPT_SCALE * FOCAL / camera.fy)
    )
    label = cv2.resize(np.dstack(planes).astype(np.float32), kept.size, interpolation=cv2.INTER_NEAREST_EXACT)
    return MonoExample(shrunk(image, kept.size), kept, label.astype(np.float16))
