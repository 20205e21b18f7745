"""A calibration's result, in words and as a picture."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from ros_road_depth.frame import Frame
from ros_road_depth.health.outlines import depth_edges, panorama_of
from ros_road_depth.health.pair import MAX_RISE
from ros_road_depth.lidar.stage import LidarStage
from ros_road_depth.settings import Settings
from ros_road_depth.support.arrays import Array
from ros_road_depth.support.pictures import depth_colours
from ros_road_depth.tools.calibrate.corrections import TIME
from ros_road_depth.tools.calibrate.cues import CELL
from ros_road_depth.tools.calibrate.fit import Fit

# In the order of a correction: the name, the unit, how many of them its entry counts, and the decimals.
_AXES = (
    *((name, "°", 1, 2) for name in ("pitch", "yaw", "roll")),
    *((name, " cm", 100, 1) for name in ("right", "down", "forward")),
    ("time", " ms", 1000, 0),
)


def axis_lines(fit: Fit, settings: Settings) -> Iterator[str]:
    for entry, (name, unit, scale, decimals) in enumerate(_AXES):
        measured = f"{scale * fit.found[entry]:+.{decimals}f}{unit} ± {scale * fit.spread[entry]:.{decimals}f}{unit}"
        if not fit.determined[entry]:
            measured, verdict = "", "not determined by this recording: stays as given"
        elif not fit.applied[entry]:
            verdict = "too small to be sure of: stays as given"
        elif entry == TIME:
            verdict = f"set sync.lidar_offset to {settings.sync.lidar_offset + fit.found[entry]:.3f}"
            verdict += ", unless the forward translation is wrong"
        else:
            verdict = "corrected" if fit.improves else "within the uncertainty"
        yield f"{name:<9}{measured:<22}{verdict}"


def stereo_line(misalignment: tuple[float, float] | None) -> str:
    if misalignment is None:
        return "stereo   too few corners match to measure the pair's vertical misalignment"
    verdict = "calibrate the pair again" if max(map(abs, misalignment)) > MAX_RISE else "it can be matched"
    left, right = misalignment
    return f"stereo   the right image is {left:+.1f} px lower at the left edge, {right:+.1f} px at the right: {verdict}"


def before_and_after(frames: Sequence[Frame], fit: Fit, settings: Settings) -> Array:
    """The LiDAR's depth as a tint and its outlines in white, over the frame that has the most outlines."""
    stage = LidarStage(settings)

    def drawn(frame: Frame, pose: Array, title: str) -> tuple[int, Array]:
        assert frame.scan
        depth, panorama = stage(frame.scan, pose, frame.camera, frame.motion).dense, panorama_of(frame.camera, CELL)
        tinted = cv2.addWeighted(frame.left, 0.65, depth_colours(depth), 0.35, 0)
        picture = np.where(np.isfinite(depth)[..., None], tinted, frame.left)
        cells = np.concatenate(depth_edges(depth, panorama))[:, :2].astype(int)
        for centre in np.rint(panorama.pixels[cells[:, 1], cells[:, 0]]).astype(int).tolist():
            cv2.circle(picture, centre, 1 + frame.camera.width // 1500, (255, 255, 255), -1)
        cv2.rectangle(picture, (0, 0), (130, 42), (0, 0, 0), -1)
        cv2.putText(picture, title, (10, 30), cv2.FONT_HERSHEY_SIMPLEX, 1, (255, 255, 255), 2, cv2.LINE_AA)
        return len(cells), picture

    frame = max(frames[:: len(frames) // 6 + 1], key=lambda frame: drawn(frame, fit.pose, "")[0])
    return np.vstack([drawn(frame, fit.given, "before")[1], drawn(frame, fit.pose, "after")[1]])
