"""The health stage: each sensor counts for what it measured, not for having sent a message."""

import numpy as np

from ros_road_depth.frame import Frame
from ros_road_depth.geometry.transforms import LEVEL_TO_OPTICAL
from ros_road_depth.geometry.vehicle import Vehicle
from ros_road_depth.health.agreement import Agreement
from ros_road_depth.health.freeze import FreezeWatch
from ros_road_depth.health.lane import lidar_shares, stereo_confidences
from ros_road_depth.health.lenses import Lens
from ros_road_depth.health.pair import fault_of_pair
from ros_road_depth.health.status import Evidence, staleness
from ros_road_depth.health.upright import fault_of_mounting
from ros_road_depth.lidar.stage import LidarDepth
from ros_road_depth.settings import Settings
from ros_road_depth.stereo.stage import Disparity

# By a Frame's field: its sensor, and its name for people.
_FIELDS = {
    "left": ("camera", "left image"),
    "right": ("stereo", "right image"),
    "depth": ("stereo", "depth image"),
    "scan": ("lidar", "LiDAR's sweep"),
}
# In nanoseconds: how often a sound pair is searched again, which takes a seventh of the matching itself.
PAIR_PERIOD = 250_000_000
# A sector of the lane with less than this share of the usual returns is covered.
COVERED_SHARE = 0.2
# Mean confidences under which stereo misses about half of the obstacles, a third, or all in a part of the lane.
UNSEEN, POOR, PART_UNSEEN = 60, 88, 25


class _Watch:
    def __init__(self, settings: Settings) -> None:
        self._stamp: int | None = None
        self.configure(settings)

    def configure(self, settings: Settings) -> None:
        self._settings, self._vehicle = settings, Vehicle(settings.vehicle)

    def _starts_afresh(self, frame: Frame) -> bool:
        afresh, self._stamp = not frame.follows(self._stamp), frame.stamp
        return afresh


class InputWatch(_Watch):
    """Judges what the sensors sent, and leaves out of the frame those that would only give wrong depth."""

    # Without a camera, the lane lies where the last one looked, or else along the LiDAR's x.
    _lidar_to_camera = LEVEL_TO_OPTICAL

    def __call__(self, frame: Frame) -> tuple[Frame, Evidence]:
        if self._starts_afresh(frame):
            self._freezes, self._pair_sound_at = FreezeWatch(), frame.stamp - PAIR_PERIOD
        if frame.lidar_to_camera is not None:
            self._lidar_to_camera = frame.lidar_to_camera
        faults = dict.fromkeys(self._freezes.frozen(frame), "frozen") | _lens_faults(frame)
        for field, (sensor, name) in _FIELDS.items():
            if field in faults and getattr(frame, field) is not None:
                advice = "restart its driver" if faults[field] == "frozen" else "check its lens and exposure"
                frame = frame.without(sensor, f"the {name} is {faults[field]}, so that sensor counts as lost: {advice}")
        frame = self._with_a_sound_pair(frame)
        evidence = Evidence(frame.sensors, frame.sensors - {"camera"}, tuple(frame.problems))
        if stale := staleness(frame.age, self._settings.sync):
            evidence = evidence.doubting(stale)
        return frame, self._judge_lidar(frame, evidence)

    def _with_a_sound_pair(self, frame: Frame) -> Frame:
        # The stereo stage names a right image of another size.
        if (
            frame.right is None
            or frame.right.shape != frame.left.shape
            or frame.stamp - self._pair_sound_at < PAIR_PERIOD
        ):
            return frame
        if fault := fault_of_pair(frame, self._settings.stereo.min_depth, self._vehicle):
            return frame.without("stereo", fault)
        self._pair_sound_at = frame.stamp
        return frame

    def _judge_lidar(self, frame: Frame, evidence: Evidence) -> Evidence:
        if frame.scan is None or not (covered := lidar_shares(frame.scan, self._lidar_to_camera) < COVERED_SHARE).any():
            return evidence
        if covered.mean() < 0.5:
            return evidence.doubting("the LiDAR has almost no returns from a part of the lane: clean its window")
        return evidence.off_lane("lidar", "the LiDAR has almost no returns from the lane ahead: clean its window")


def _lens_faults(frame: Frame) -> dict[str, str]:
    lenses = {side: Lens(image) for side in ("left", "right") if (image := getattr(frame, side)) is not None}
    faults = {side: fault for side, lens in lenses.items() if (fault := lens.fault())}
    if len(lenses) == 2 and not faults:
        sides = ("left", "right"), ("right", "left")
        return {side: "partly covered" for side, other in sides if lenses[side].hides_what(lenses[other])}
    return faults


class DepthWatch(_Watch):
    """Judges the depth that came of it."""

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.agreement = Agreement()

    def __call__(
        self, frame: Frame, evidence: Evidence, lidar: LidarDepth | None, stereo: Disparity | None
    ) -> Evidence:
        if self._starts_afresh(frame):
            self.agreement.forget()
        for sensor, depth in (("lidar", lidar), ("stereo", stereo)):
            if sensor in evidence.sensors and not depth:
                evidence = evidence.without(sensor, f"{sensor} sent data, but gave no depth")
        if stereo:
            evidence = self._judge_stereo(frame, stereo, evidence)
        measured = lidar.dense if lidar else stereo.depth if stereo else None
        if measured is not None and (fault := fault_of_mounting(measured, frame.camera)):
            evidence = evidence.doubting(fault)
        if lidar:
            self.agreement.add(frame, lidar, stereo)
        return evidence.doubting(warning) if (warning := self.agreement.warning) else evidence

    def _judge_stereo(self, frame: Frame, stereo: Disparity, evidence: Evidence) -> Evidence:
        frame.camera.check_fits(stereo.pixels, "disparity image")
        thirds = stereo_confidences(
            stereo, frame.camera, self._settings.stereo.min_depth, self._vehicle.mask(frame.camera)
        )
        causes = "it may be too dark or too near, or a lens may be covered"
        if np.mean(thirds) < UNSEEN:
            return evidence.off_lane("stereo", f"stereo measures almost nothing of the lane ahead: {causes}")
        if np.mean(thirds) < POOR or min(thirds) < PART_UNSEEN:
            return evidence.doubting(f"stereo measures the lane ahead only in part: {causes}")
        return evidence
