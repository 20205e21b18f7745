"""The one place where the drivers' messages are paired into frames, for the nodes and for bags alike."""

import time
from collections import deque
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from nav_msgs.msg import Odometry
from std_msgs.msg import Header

from ros_road_depth.errors import InputError
from ros_road_depth.frame import Axes
from ros_road_depth.messages.assembly import Pairing, noting
from ros_road_depth.messages.cameras import View, decode_info, view_of
from ros_road_depth.messages.clouds import Sweep, decode_cloud
from ros_road_depth.messages.extrinsics import Extrinsics
from ros_road_depth.messages.headers import header_at, stamp_of
from ros_road_depth.messages.poses import MAX_ODOMETRY_AGE, decode_motion, tells_pose
from ros_road_depth.messages.streams import Source, Stream
from ros_road_depth.messages.sweep_pairing import SweepSynchronizer
from ros_road_depth.messages.synchronizer import Parts
from ros_road_depth.settings import Settings

# Two seconds of a 30 Hz camera, and of odometry at 100 Hz.
QUEUE, ODOMETRY_QUEUE = 64, 200
WORLD, FOOTPRINT = "odom", "base_footprint"
# Seconds between two transforms that TF may still be interpolated over.
TF_GAP = 0.5


@dataclass(frozen=True)
class _Stamped:
    """Stands in for a cloud that was refused, so that its `error` goes to its own frame; or for TF's progress."""

    header: Header
    error: str = ""


class _InfoStream(Stream):
    def settled(self, stamp: int) -> bool:
        """A CameraInfo that came only once is not waited for again."""
        return len(self.stamps) == 1 or super().settled(stamp)


class _TfStream(Stream):
    def settled(self, stamp: int) -> bool:
        """TF interpolates, so it must have reached the stamp."""
        return self.has_passed(stamp)


class FramePairer:
    """Hands each frame to `emit`, from a Source for each input. `notice` hears what costs accuracy but no sensor."""

    def __init__(
        self,
        sources: Mapping[str, Source],
        extrinsics: Callable[[], Extrinsics],
        settings: Settings,
        emit: Callable[[Pairing], None],
        notice: Callable[[str], None],
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._extrinsics, self._emit, self._notice = extrinsics, emit, notice
        self.infos = {side: deque[Any](maxlen=QUEUE) for side in ("left", "right")}
        self._odometry, self._lidar_frame, self._tf_stamp = deque[Odometry](maxlen=2), "", 0
        for side, infos in self.infos.items():
            sources[f"{side}_info"].registerCallback(infos.appendleft)
        sources["odom"].registerCallback(self._odometry.append)
        self._streams = {
            "points": Stream(sources["points"], size=QUEUE, decode=self._sweep),
            "odom": Stream(sources["odom"], MAX_ODOMETRY_AGE / 1e9, ODOMETRY_QUEUE),
            "tf": _TfStream(Source(connected=False), TF_GAP, ODOMETRY_QUEUE),
            **{name: Stream(sources[name], size=QUEUE) for name in ("right_image", "depth")},
            **{name: _InfoStream(sources[name], size=QUEUE) for name in ("left_info", "right_info")},
        }
        images = Stream(sources["left_image"], size=QUEUE)
        self.synchronizer = SweepSynchronizer(images, self._streams, self._pair, 0, self._due, clock=clock)
        self.configure(settings)

    def configure(self, settings: Settings) -> None:
        self._settings, self.synchronizer.deadline = settings, settings.sync.deadline
        self._streams["points"].tolerance = settings.sync.scan_tolerance
        for name in ("right_image", "depth", "left_info", "right_info"):
            self._streams[name].tolerance = settings.sync.stereo_tolerance

    def poll(self) -> None:
        if self.synchronizer.waiting:
            self._follow_tf()
            self.synchronizer.poll()

    def _due(self, _: Any, parts: Parts) -> set[str]:
        """A camera's own depth only stands in for a right image."""
        paired = "right_image" in parts
        return self._streams.keys() - ({"depth"} if paired else {"right_info"})

    def _newest_view(self) -> View | None:
        with suppress(InputError, IndexError):
            return decode_info(self.infos["left"][0])
        return None

    def _sweep(self, cloud: Any) -> Sweep | _Stamped:
        try:
            sweep = decode_cloud(cloud, self._settings.sync.lidar_offset)
        except InputError as error:
            return _Stamped(cloud.header, str(error))
        self._lidar_frame = cloud.header.frame_id
        if not sweep.timed:
            self._notice("the cloud has no usable per-point time, so all its points take the header's stamp")
        # The frame will name missing extrinsics. Here, the middle of the sweep will do.
        with suppress(InputError):
            if view := self._newest_view():
                return sweep.facing(self._extrinsics().lidar_to_camera(self._lidar_frame, view))
        return sweep

    def _follow_tf(self) -> None:
        """TF is one more input, which has a message whenever it reaches a later stamp."""
        chosen, source = self._settings.grid.frame, self._streams["tf"].source
        has_odometry, latest = self._streams["odom"].source.connected, None
        with suppress(InputError):
            if chosen or not has_odometry:
                mount = self._extrinsics().mount(self._lidar_frame, self._newest_view())[0]
                latest = self._extrinsics().transforms.latest(mount, chosen or WORLD)
        source.connected = bool(chosen and not has_odometry) if latest is None else latest > 0
        if latest and latest != self._tf_stamp:
            self._tf_stamp = latest
            source.signalMessage(_Stamped(header_at(latest, "")))

    def _pair(self, left: Any, parts: Parts) -> None:
        problems, views, place = list[str](), dict[str, View](), dict[str, Any]()
        sweep = parts.pop("points", None)
        stamp = stamp_of(left or sweep)
        if left is not None:
            parts["left_image"] = left
            for side in (side for side in self.infos if f"{side}_image" in parts):
                with noting(problems):
                    views[side] = view_of(parts[f"{side}_image"], self.infos[side], side)
        view = views.get("left")
        with noting(problems):
            if isinstance(sweep, _Stamped):
                raise InputError(sweep.error)
            if sweep:
                place |= self._extrinsics().lidar_place(sweep.header.frame_id, view, parts.get("odom"), self._notice)
                parts["points"] = sweep
                place["scan_stamp"] = sweep.stamp - round(self._settings.sync.lidar_offset * 1e9)
        if odometry := not sweep and parts.get("odom"):
            # Without a scan, the motion only tells whether the vehicle is at rest.
            with suppress(InputError):
                place["motion"] = decode_motion(odometry)
        world, place["pose"] = self._pose(view, parts.get("odom"), stamp)
        place["mounting"] = None
        with suppress(InputError):
            place["mounting"] = self._extrinsics().pose_by_tf(self._lidar_frame, view, FOOTPRINT, 0)
        names: dict[str, Any] = {"lidar": self._lidar_frame} if self._lidar_frame else {}
        if view:
            names |= {"camera": view.header.frame_id, "rectification": view.rectification}
        self._emit(Pairing(stamp, self._settings.camera, parts, views, place, Axes(world=world, **names), problems))

    def _pose(self, view: View | None, odometry: Odometry | None, stamp: int) -> tuple[str, Any]:
        """The world's name and the pose in it. TF comes first where `grid.frame` names the world."""
        chosen = self._settings.grid.frame
        if chosen or not odometry:
            with suppress(InputError):
                return chosen or WORLD, self._extrinsics().pose_by_tf(self._lidar_frame, view, chosen or WORLD, stamp)
        if odometry and chosen in ("", odometry.header.frame_id) and tells_pose(self._odometry):
            with suppress(InputError):
                pose = self._extrinsics().pose_by_odometry(self._lidar_frame, view, odometry, stamp)
                return odometry.header.frame_id, pose
        return chosen or WORLD, None
