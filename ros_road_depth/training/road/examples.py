"""Frames prepared for training the road network."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np
from tqdm import tqdm

from ros_road_depth.errors import InputError
from ros_road_depth.frame import Frame
from ros_road_depth.geometry.camera import Camera
from ros_road_depth.geometry.ground import Ground
from ros_road_depth.pipeline import Pipeline, Result
from ros_road_depth.recordings.labels import RoadLabel, kitti_road_label
from ros_road_depth.recordings.simulation.drive import SimulatedDrive
from ros_road_depth.recordings.sources import SIMULATED
from ros_road_depth.road.network_input import geometry_in_view, geometry_input
from ros_road_depth.road.obstacle_rule import erase_obstacles
from ros_road_depth.road.scene import build_scene
from ros_road_depth.road.views import FromAbove, Spherical, into_view
from ros_road_depth.support.arrays import Array
from ros_road_depth.training.frames import Source
from ros_road_depth.training.road.pictures import Picture, pictures_of
from ros_road_depth.training.road.simulated_scan import BEAM_PATTERNS, scan_of_depth
from ros_road_depth.training.road.teacher import Teacher

# The teacher's probabilities between these two, out of 255, teach nothing. What it leans against is not road.
TEACHER_DOUBT = (110, 215)
FRAME_WIDTH, PICTURE_WIDTH = 1280, 640
# A pixel's weight in a picture, and the least in a frame, whose far rows reach 1.
EVEN_WEIGHT, LEAST_WEIGHT = 0.14, 0.05
SIMULATED_RIGS = 60
VIEWED_SIZE = (1152, 448)


@dataclass(frozen=True)
class RoadExample:
    """`label` is 8-bit, with the channels road and loss weight. `geometries` has one entry a sensor set.

    `features` are the teacher's, where it made the label.
    """

    image: Array
    label: Array
    geometries: list[Array]
    camera: Camera | None = None
    ground: Ground | None = None
    features: Array | None = None
    unpaved: bool = False


def load_road_examples(
    teacher: Teacher | None, source: Source, stages: Pipeline, random: np.random.Generator
) -> list[RoadExample]:
    """Without a `teacher`, the road method of `stages` labels the frames that have no label."""
    if source.name == SIMULATED:
        return [_simulated(stages, random) for _ in range(SIMULATED_RIGS)]
    pictures = tqdm(pictures_of(source.name), f"reading {source.name}", unit="picture", mininterval=2, delay=2)
    examples = [_from_picture(picture, teacher, source.name) for picture in pictures]
    if not examples:
        # A frame whose camera was covered or frozen teaches nothing.
        results = (result for result in map(stages, source.frames()) if result.frame.camera)
        examples = [_from_frame(result, source.folder, teacher, stages, random) for result in results]
    if not examples:
        raise InputError(f"{source.name} holds no frame to train on")
    return examples


def load_viewed_examples(
    design: str, teacher: Teacher | None, source: Source, stages: Pipeline, random: np.random.Generator
) -> list[RoadExample]:
    """Resampled for `spherical` or `birds_eye`. Frames without a ground are left out."""
    examples = []
    for example in load_road_examples(teacher, source, stages, random):
        if not (example.camera and example.ground):
            continue
        view = FromAbove(example.camera, example.ground) if design == "birds_eye" else Spherical(example.camera)
        image, label = (into_view(view, plane, VIEWED_SIZE) for plane in (example.image, example.label))
        if design == "birds_eye":
            label[..., 1] = 255 * (label[..., 1] > 0)
        geometries = [
            geometry_in_view(view, planes.astype(np.float32)).astype(np.float16) for planes in example.geometries
        ]
        examples.append(RoadExample(image, label, geometries))
    if not examples:
        raise InputError(f"{design} learns from frames with LiDAR or stereo, and {source.name} holds none")
    return examples


def _from_picture(picture: Picture, teacher: Teacher | None, source: str) -> RoadExample:
    image, label, features = picture.image, picture.label, None
    if label is None:
        if teacher is None:
            raise InputError(f"{source} has no labels, and only the teacher dinov2 can make them for plain pictures")
        probability, features = teacher(image)
        label = _confident(probability)
    if label.road.shape != image.shape[:2]:
        raise InputError(f"a picture in {source} is not the size of its label")
    example = _example(image, label, np.full(len(image), EVEN_WEIGHT), PICTURE_WIDTH)
    return replace(example, features=features, unpaved=picture.unpaved)


def _from_frame(
    result: Result, folder: Path, teacher: Teacher | None, stages: Pipeline, random: np.random.Generator
) -> RoadExample:
    frame = result.frame
    label, features = kitti_road_label(folder, frame.name), None
    if label is None and teacher:
        probability, features = teacher(frame.left)
        if result.fused and result.road and result.road.relief:
            limit = stages.settings.road.obstacle_height
            erase_obstacles(probability, result.fused, result.road.relief, frame.camera, limit)
        label = _confident(probability)
    elif label is None:
        if result.road is None:
            raise InputError(f"frame {frame.name} has no label, and no LiDAR or stereo for the teacher to make one")
        label = _confident(result.road.probability)
    frame.camera.check_fits(label.road, f"label of {frame.name}")
    if (own := stages.road.vehicle.mask(frame.camera)) is not None:
        label = RoadLabel(label.road & ~own, label.valid & ~own)
    return replace(_measured(frame, label, result, stages, random), features=features)


def _confident(probability: Array) -> RoadLabel:
    return RoadLabel(probability > 127, (probability < TEACHER_DOUBT[0]) | (probability > TEACHER_DOUBT[1]))


def _simulated(stages: Pipeline, random: np.random.Generator) -> RoadExample:
    """The simulated street from a random lens and mounting, which no labelled data has."""
    focal, height = random.uniform(300, 700), int(random.integers(200, 480))
    camera, above = Camera(640, height, focal, focal, 319.5, height / 2), np.exp(random.uniform(-1.1, 1))
    drive = SimulatedDrive(camera=camera, camera_height=above, pitch=random.uniform(0, 0.25), baseline=0.3 * above)
    index = int(random.integers(30))
    frame, road = replace(drive.frame(index), isolated=True), drive.truth(index).road
    return _measured(frame, RoadLabel(road, np.ones_like(road)), stages(frame), stages, random)


def _measured(
    frame: Frame, label: RoadLabel, result: Result, stages: Pipeline, random: np.random.Generator
) -> RoadExample:
    example = _example(frame.left, label, _row_weights(label.road), FRAME_WIDTH)
    geometries, ground = list(_geometries(frame, result, stages, random)), result.road.ground if result.road else None
    return replace(example, geometries=geometries, camera=frame.camera, ground=ground)


def _geometries(frame: Frame, result: Result, stages: Pipeline, random: np.random.Generator) -> Iterator[Array]:
    lidar, stereo = result.lidar, result.stereo
    sensor_sets = [(lidar, None)] * 2 if lidar else []
    if stereo:
        scans = [scan_of_depth(stereo.depth, frame.camera, beams, random) for beams in BEAM_PATTERNS]
        imitations = [stages.lidar(scan, np.eye(4), frame.camera) for scan in scans if len(scan.points) > 100]
        sensor_sets += [(imitation, None) for imitation in imitations]
    for pair in [*sensor_sets, *([(None, stereo), (lidar, stereo)] * 2 if stereo else [])]:
        yield geometry_input(build_scene(stages.fusion(frame.camera, *pair), frame.camera)).astype(np.float16)


def _example(image: Array, label: RoadLabel, row_weights: Array, max_width: int) -> RoadExample:
    channels: Array = (255 * np.dstack([label.road, label.valid * row_weights[:, None]])).astype(np.uint8)
    scale = min(max_width / image.shape[1], 1)
    image, channels = (cv2.resize(x, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA) for x in (image, channels))
    return RoadExample(image, channels, [])


def _row_weights(road: Array) -> Array:
    """Rows near the road's far end count most, because each of their pixels covers the most ground."""
    top = int(road.any(axis=1).argmax())
    below = (np.arange(len(road)) - top) / (len(road) - top)
    weights = (0.15 / (np.where(below < 0, -4 * below, below).clip(0.05, 1) + 0.1)) ** 1.8
    return np.maximum(weights, LEAST_WEIGHT)
