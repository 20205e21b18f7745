"""The frames of a drive, with all that does not depend on the calibration worked out once."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np

from ros_road_depth.errors import InputError
from ros_road_depth.frame import Frame
from ros_road_depth.geometry.scan import AT_REST, Motion
from ros_road_depth.lidar.stage import LidarDepth, LidarStage
from ros_road_depth.settings import Settings
from ros_road_depth.stereo.stage import Disparity, StereoStage
from ros_road_depth.support.arrays import Array
from ros_road_depth.tools.calibrate.corrections import STEPS, TURN, corrected, delayed, poses_of
from ros_road_depth.tools.calibrate.cues import Cue, motion_cue, outline_cues, stereo_cue, travel
from ros_road_depth.tools.calibrate.tracks import Tracks, track

# The drive is cut into spells, and the view into strips, whose errors are taken to be independent.
SPELLS, STRIPS = 3, 6
Score = Callable[[Array], Array]


@dataclass(frozen=True)
class Shot:
    """`tracks` lead to the next frame, `seconds` later, or 0 where the recording has no clock."""

    frame: Frame
    stereo: Disparity | None
    tracks: Tracks | None
    seconds: float


def shots_of(frames: Sequence[Frame], settings: Settings) -> list[Shot]:
    matcher, shots = cache(partial(StereoStage, settings)), []
    for frame, after in zip(frames, [*frames[1:], None], strict=True):
        stereo, tracks, seconds = None, None, 0.0
        if frame.right is not None and frame.rig:
            stereo = matcher()(frame.left, frame.right, frame.rig)
        elif frame.depth is not None:
            stereo = Disparity.from_camera(frame.depth, frame.camera, settings)
        if after and after.camera == frame.camera and (after.isolated or after.follows(frame.stamp)):
            tracks = track(frame.left, after.left, frame.camera)
            seconds = 0 if after.isolated else (after.stamp - frame.stamp) / 1e9
        shots.append(Shot(replace(frame, right=None, depth=None), stereo, tracks, seconds))
    return shots


class Scene:
    """The shots as they look after the correction `start`, which only turns. Scores take corrections to `given`."""

    def __init__(self, shots: Sequence[Shot], given: Array, settings: Settings, start: Array | None = None) -> None:
        start = np.zeros(len(STEPS)) if start is None else start
        stage, pose, self.turn = LidarStage(settings), corrected(given, start), start[TURN]
        self._lidar, self._undo = given[:3, 3], given @ np.linalg.inv(pose)
        self.views, failure = list[tuple[Shot, LidarDepth]](), InputError("there is no frame")
        for shot in shots:
            assert shot.frame.scan
            try:
                self.views.append((shot, stage(shot.frame.scan, pose, shot.frame.camera, shot.frame.motion)))
            except InputError as error:
                failure = error
        if not self.views:
            raise failure
        self._kinds, speeds = defaultdict[str, list[tuple[Cue, Motion, int]]](list), []
        for index, (shot, lidar) in enumerate(self.views):
            metres = travel(lidar, shot.tracks, shot.frame.camera) if shot.tracks else None
            motion = _motion(shot, metres, pose)
            speeds.append(np.linalg.norm(motion.linear))
            for kind, cue in _cues(shot, lidar, metres):
                if cue.points.size:
                    self._kinds[kind].append((cue, motion, index * SPELLS // len(self.views)))
        self.speed = float(np.mean(speeds))

    def scores(self) -> dict[str, Score]:
        """By the kind of cue, for those that the drive has."""
        return {kind: self._summed(cues) for kind, cues in self._kinds.items()}

    def share(self, kind: str, correction: Array) -> float:
        """The mean score of that kind's points."""
        if not (cues := self._kinds.get(kind)):
            return 0.0
        return float(self._summed(cues)(correction[None]).sum() / sum(cue.points.shape[1] for cue, _, _ in cues))

    def _summed(self, cues: list[tuple[Cue, Motion, int]]) -> Score:
        bearings = [cue.points[0] / cue.points[2] for cue, _, _ in cues]
        bounds = np.quantile(np.concatenate(bearings), np.arange(1, STRIPS) / STRIPS)
        parts = np.eye(SPELLS * STRIPS, dtype=np.float32)
        members = [
            parts[spell * STRIPS + np.searchsorted(bounds, b)] for (_, _, spell), b in zip(cues, bearings, strict=True)
        ]
        used = np.concatenate(members).any(axis=0)

        def score(corrections: Array) -> Array:
            poses, total = poses_of(corrections, self._lidar) @ self._undo, np.zeros((len(corrections), len(parts)))
            for (cue, motion, _), member in zip(cues, members, strict=True):
                total += cue.score(delayed(poses, corrections, motion), corrections) @ member
            return total[:, used]

        return score


def _cues(shot: Shot, lidar: LidarDepth, metres: float | None) -> Iterator[tuple[str, Cue]]:
    yield from (("outlines", cue) for cue in outline_cues(lidar, shot.frame.left, shot.frame.camera))
    if shot.stereo:
        yield "stereo", stereo_cue(lidar, shot.stereo, shot.frame.camera)
    if shot.tracks and metres:
        yield "motion", motion_cue(lidar, shot.tracks, metres, shot.frame.camera)


def _motion(shot: Shot, metres: float | None, pose: Array) -> Motion:
    """The camera's: by odometry, or else by its tracks."""
    if shot.frame.motion:
        return shot.frame.motion.seen_from(pose)
    if shot.tracks and metres and shot.seconds:
        return Motion(shot.tracks.heading * metres / shot.seconds, shot.tracks.turn / shot.seconds)
    return AT_REST
