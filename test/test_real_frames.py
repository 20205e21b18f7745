"""Accuracy on real frames. The limits guard against regressions; docs/performance.md has the figures."""

import json
from dataclasses import replace

import numpy as np
import pytest
from scenes import configured

from ros_road_depth.frame import Frame
from ros_road_depth.geometry.camera import Camera
from ros_road_depth.geometry.scan import Scan
from ros_road_depth.mono.stage import MonoStage
from ros_road_depth.pipeline import Pipeline
from ros_road_depth.recordings.sources import open_recording
from ros_road_depth.support.files import read_image
from ros_road_depth.tools.evaluation.evaluate import evaluate
from ros_road_depth.tools.evaluation.held_out import hold_out_rings
from ros_road_depth.tools.evaluation.measures import depth_errors

ROAD, STEREO, DRIVE = "kitti_road/val", "kitti_stereo_2015/val", "kitti_raw/2011_09_26/2011_09_26_drive_{}_sync"


def scores(folder, sensors=None, every_ring=1, **changes):
    return evaluate(open_recording(str(folder)), folder, configured(**changes), sensors, every_ring)


@pytest.mark.parametrize(("backend", "limit"), [("sgm", 5.45), ("ganet", 3.9)])
def test_stereo(data, backend, limit):
    figures = scores(data / STEREO, stereo__backend=backend)
    assert figures["stereo"]["d1_percent"] < limit
    assert figures["stereo"]["density_percent"] > 95
    assert figures["mono_depth"]["abs_rel"] < 0.13


def test_depth_completion(data):
    figures = scores(data / DRIVE.format("0001"))["lidar_depth"]
    assert figures["mae_mm"] < 250
    assert figures["rmse_mm"] < 1150
    assert figures["density_percent"] > 97


def test_fused_depth(data):
    whole, thinned = (scores(data / DRIVE.format("0001"), every_ring=every)["fused_depth"] for every in (1, 4))
    assert whole["mae_mm"] < 230
    assert whole["rmse_mm"] < 900
    assert thinned["rmse_mm"] < 1218
    held_out = scores(data / DRIVE.format("0009"), every_ring=4)
    assert held_out["held_out_fused_depth"]["rmse_mm"] < 0.9 * held_out["held_out_lidar_depth"]["rmse_mm"]


@pytest.mark.parametrize(
    ("method", "sensor", "limit"),
    [("network", "stereo", 95.8), ("network", "lidar", 94.8), ("network", "camera", 95), ("geometric", "stereo", 91)],
)
def test_road(data, method, sensor, limit):
    assert scores(data / ROAD, [sensor], road__method=method)["road_birds_eye"]["max_f"] > limit


def test_masks_from_lidar_and_from_stereo_agree(data):
    assert scores(data / DRIVE.format("0009"))["lidar_against_stereo"]["mask_iou"] > 0.93


def test_another_rig(data):
    front = json.loads((data / "nuscenes/calibration.json").read_text())["images"]["CAM_FRONT"]
    image = read_image(next(data.glob("nuscenes/samples/CAM_FRONT/*")))
    scan = Scan.from_xyz(np.fromfile(next(data.glob("nuscenes/samples/LIDAR_TOP/*")), np.float32).reshape(-1, 5)[:, :3])
    camera = Camera.from_projection(np.array(front["cam2img"]), 1600, 900)
    pipeline = Pipeline(always_mono=True)
    result = pipeline(frame := Frame("", 1, camera, image, scan=scan, lidar_to_camera=np.array(front["lidar2cam"])))
    thinned, held_out = hold_out_rings(frame, 2, pipeline.lidar)
    print("with every second ring held out:", errors := depth_errors(pipeline(thinned).fused.depth, held_out))
    assert errors["abs_rel"] < 0.2
    assert depth_errors(result.mono, result.lidar.sparse)["abs_rel"] < 0.3
    pipeline(replace(frame, stamp=10**9))
    after_the_loss = pipeline(replace(frame, stamp=10**9 + 10**8, scan=None)).mono
    print("monocular, after losing the LiDAR:", errors := depth_errors(after_the_loss, result.lidar.sparse))
    assert errors["abs_rel"] < 0.25
    scaled = MonoStage(configured(mono__camera_height=front["cam2ego"][2][3]))(image, camera)
    assert depth_errors(scaled, result.lidar.sparse)["abs_rel"] < 0.25
    assert result.road.ground.camera_height == pytest.approx(front["cam2ego"][2][3], abs=0.1)
    lane, truck = result.road.mask[650:890, 600:1300], result.road.mask[250:560, 100:450]
    assert (lane.mean(), truck.mean()) == pytest.approx((255, 0), abs=3)
