"""Fits the fusion's network to a drive with stereo, odometry, and a LiDAR of 64 rings."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import cv2
import numpy as np
import torch
from torch import nn

from ros_road_depth.errors import InputError
from ros_road_depth.frame import Frame
from ros_road_depth.fusion.cells import gather_cells, lay_out
from ros_road_depth.fusion.refinement import FEATURES, HIDDEN, READINGS, describe_row
from ros_road_depth.geometry.camera import StereoRig
from ros_road_depth.geometry.scan import AT_REST, Scan
from ros_road_depth.lidar.projection import project, z_buffer
from ros_road_depth.lidar.rings import ring_numbers
from ros_road_depth.lidar.stage import LidarStage
from ros_road_depth.settings import Settings
from ros_road_depth.stereo.stage import StereoStage
from ros_road_depth.support.arrays import Array, packed
from ros_road_depth.training.frames import Source
from ros_road_depth.training.fusion.truth import NEIGHBOURS, accumulated, confirmed

# How many times farther the street is made to look, and of how many rings one is kept.
VARIANTS = ((1, 1), (1, 2), (1, 4), (1, 4), (2, 2), (2, 8), (3, 3))
SAMPLES, STEPS, BATCH = 4000, 12_000, 2048
# The loss is the absolute error, plus these times the squared error and times the relative error.
SQUARED, RELATIVE = 0.5, 3.0
# The weight of a left-out ring's return, beside a dense label.
HELD_OUT = 0.4


def _farther(frame: Frame, scale: int) -> Frame:
    """A smaller image through the same lens shows a street that is `scale` times as long."""
    assert frame.right is not None and frame.rig and frame.lidar_to_camera is not None
    camera = frame.camera.resized(frame.camera.width // scale, frame.camera.height // scale)
    camera = replace(camera, fx=camera.fx * scale, fy=camera.fy * scale)
    left, right = (cv2.resize(image, camera.size, interpolation=cv2.INTER_AREA) for image in (frame.left, frame.right))
    rig, pose = StereoRig(camera, frame.rig.baseline), np.diag([1.0, 1, scale, 1]) @ frame.lidar_to_camera
    return replace(frame, camera=camera, left=left, right=right, rig=rig, lidar_to_camera=pose)


def samples_of(frames: Sequence[Frame], index: int, settings: Settings, random: np.random.Generator) -> Iterator[Array]:
    """Rows of features, each reading's depth, the true depth, and a weight. Far cells are drawn more often."""
    points, lidar_stage, stereo_stage = (
        Scan.from_xyz(accumulated(frames, index)),
        LidarStage(settings),
        StereoStage(settings),
    )
    for scale, thinning in VARIANTS:
        frame = _farther(frames[index], scale)
        assert frame.right is not None and frame.rig and frame.scan and frame.lidar_to_camera is not None
        truth = confirmed(
            z_buffer(project(points, AT_REST, frame.lidar_to_camera, frame.camera), *frame.camera.shape), frame
        )
        scan = Scan(frame.scan.points[ring_numbers(frame.scan) % thinning == random.integers(thinning)][::scale])
        lidar = lidar_stage(scan, frame.lidar_to_camera, frame.camera, frame.motion)
        stereo = stereo_stage(frame.left, frame.right, frame.rig)
        layout = lay_out(frame.camera, lidar.dense, stereo.focal_baseline)
        image = frame.left * np.uint8(random.random() > 0.05)
        cells = gather_cells(layout, lidar.sparse, lidar.dense, packed(stereo.pixels), stereo.confidence, image)
        table = np.empty((len(cells.lidar), FEATURES + READINGS, cells.lidar.shape[1]), np.float32)
        for y, row in enumerate(table):
            describe_row(cells, y, row[FEATURES:], row[:FEATURES])
        # The dense labels favour stereo, which chose them. The rings that were left out do not.
        whole = lidar_stage(frame.scan, frame.lidar_to_camera, frame.camera, frame.motion).sparse
        held_out = np.where(np.isnan(lidar.sparse), whole, np.nan)
        for labels, share in ((truth, 1.0), (held_out, HELD_OUT))[: 1 + (thinning > 1)]:
            labels = labels[layout.top :: layout.step, :: layout.step]
            usable = (labels <= 80 * np.sqrt(scale)) & (cells.lidar > 0)
            odds = np.minimum(labels[usable], 60).astype(float) ** 1.5
            drawn = random.choice(len(odds), SAMPLES, p=odds / odds.sum())
            features, readings = np.split(table.transpose(0, 2, 1)[usable][drawn], [FEATURES], axis=1)
            depths = np.column_stack([stereo.focal_baseline / readings, labels[usable][drawn]]) / np.sqrt(scale)
            yield np.column_stack([features, depths, share * odds.mean() / odds[drawn]]).astype(np.float32)


def fit(samples: Array, steps: int) -> dict[str, list[list[float]]]:
    torch.manual_seed(0)
    table, hidden, output = torch.from_numpy(samples), nn.Linear(FEATURES, HIDDEN), nn.Linear(HIDDEN, READINGS + 1)
    network = nn.Sequential(hidden, nn.ReLU(), output)
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.003)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.02, total_steps=steps)
    for _ in range(steps):
        features, readings, truth, weight = table[torch.randint(len(table), (BATCH,))].split(
            [FEATURES, READINGS, 1, 1], 1
        )
        logits, log_doubt = network(features).split([READINGS, 1], 1)
        depth = (logits.softmax(1) * readings).sum(1, keepdim=True)
        error = (depth - truth).abs()
        # The likelihood of a Laplace distribution of that standard deviation.
        surprise = log_doubt + 2**0.5 * (error / depth).detach() * (-log_doubt).exp()
        loss = (weight * (error * (1 + SQUARED * error + RELATIVE / truth) + 0.05 * surprise)).mean()
        optimiser.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimiser.step()
        schedule.step()
    layers = {"hidden": hidden, "output": output}
    return {
        name: torch.column_stack([a.weight, a.bias]).double().round(decimals=4).tolist() for name, a in layers.items()
    }


def fit_fusion(source: Source, settings: Settings) -> dict[str, list[list[float]]]:
    drive, random = list(source.frames()), np.random.default_rng(0)
    whole = all(f.scan and f.rig and f.right is not None and f.lidar_to_camera is not None for f in drive)
    if not whole or len(drive) <= 2 * NEIGHBOURS or not any(frame.motion for frame in drive):
        raise InputError(f"{source.name} is no drive of over {2 * NEIGHBOURS} frames with LiDAR, stereo and odometry")
    centres = range(NEIGHBOURS, len(drive) - NEIGHBOURS, 2)
    return fit(
        np.concatenate([part for centre in centres for part in samples_of(drive, centre, settings, random)]), STEPS
    )
