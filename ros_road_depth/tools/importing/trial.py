"""An imported model, tried on one frame through the stage that will run it."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from ros_road_depth.geometry.camera import Camera
from ros_road_depth.mono.stage import MonoStage
from ros_road_depth.road.stage import RoadStage
from ros_road_depth.settings import Settings
from ros_road_depth.support.arrays import Array
from ros_road_depth.support.pictures import depth_colours, road_overlay

PLAUSIBLE_ROAD_SHARE = (0.01, 0.9)
PLAUSIBLE_METRES = (0.5, 100.0)


class Trial(NamedTuple):
    """`doubt` says what looks wrong, if anything does."""

    picture: Array
    finding: str
    doubt: str


def try_road(model: Path, image: Array, camera: Camera) -> Trial:
    mask = RoadStage(Settings().changed({"road.model": str(model)}))(image, camera, None).mask
    share, (upper, lower) = mask.mean() / 255, (half.mean() for half in np.array_split(mask, 2))
    plausible = PLAUSIBLE_ROAD_SHARE[0] < share < PLAUSIBLE_ROAD_SHARE[1] and lower > upper
    doubt = "" if plausible else "that does not look like a road: check --classes, --channels and the scaling"
    return Trial(road_overlay(image, mask), f"{share:.0%} of the frame is road", doubt)


def try_mono(model: Path, image: Array, camera: Camera) -> Trial:
    depth = MonoStage(Settings().changed({"mono.model": str(model)}))(image, camera)
    # What has no depth is sky, and so far away.
    _, _, middle, foot = (float(np.median(np.nan_to_num(part, nan=np.inf))) for part in np.array_split(depth, 4))
    doubt = ""
    if not PLAUSIBLE_METRES[0] < foot < PLAUSIBLE_METRES[1]:
        doubt = "that is no distance to the ground: check --unit, --focal and the scaling"
    elif foot >= middle:
        doubt = "the ground does not recede: the output may be inverse or relative depth, which is of no use"
    return Trial(
        np.vstack([image, depth_colours(depth)]), f"the lowest quarter of the frame is {foot:.1f} m away", doubt
    )
