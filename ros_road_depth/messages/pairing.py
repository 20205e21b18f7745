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
from ros_road_depth.geometry.transforms import LEVEL_TO_OPTICAL
from ros_road_depth.messages.assembly import Pairing, noting
from ros_road_depth.messages.cameras import View, decode_info, view_of
from ros_road_depth.messages.clouds import Sweep, decode_cloud
from ros_road_depth.messages.extrinsics import Extrinsics
from ros_road_depth.messages.headers import stamp_of
from ros_road_depth.messages.origin import Origins
from ros_road_depth.messages.poses import MAX_ODOMETRY_AGE, decode_motion, tells_pose
from ros_road_depth.messages.rectification import is_raw
from ros_road_depth.messages.sectors import SectorJoiner
from ros_road_depth.messages.streams import Source, Stream
from ros_road_depth.messages.sweep_pairing import SweepSynchronizer
from ros_road_depth.messages.synchronizer import Parts
from ros_road_depth.messages.tf_stream import TfStream
from ros_road_depth.settings import Settings
from ros_road_depth.support.arrays import Array
from ros_road_depth.support.bit_depth import BitDepth

# Two seconds of a 30 Hz camera, and of odometry at 100 Hz.
QUEUE, ODOMETRY_QUEUE = 64, 200
WORLD, FOOTPRINT = "odom", "base_footprint"


@dataclass(frozen=True)
class _Refused:
    """Stands in for a cloud that was refused, so that its `error` goes to its own frame."""

    header: Header
    error: str


class _SweepStream(Stream):
    """Its clouds go to `receive`, which hands each whole sweep to `keep`."""

    def __init__(self, source: Source, receive: Callable[[Any], None]) -> None:
        self._receive, self.keep = receive, super().add
        super().__init__(source, size=QUEUE)

    def add(self, message: Any) -> None:
        self._receive(message)


class _InfoStream(Stream):
    def settled(self, stamp: int) -> bool:
        """A CameraInfo that came only once is not waited for again."""
        return len(self.stamps) == 1 or super().settled(stamp)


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
        self._odometry, self._cloud_frame, self._lidar_frame = deque[Odometry](maxlen=2), "", ""
        self._sources, self._bit_depth, self._origins = sources, BitDepth(), Origins(extrinsics, notice)
        self._sweeps, self._sectors = _SweepStream(sources["points"], self._receive), SectorJoiner(self._keep, clock)
        self._tf = {"pose": TfStream(), "mounting": TfStream()}
        for side, infos in self.infos.items():
            sources[f"{side}_info"].registerCallback(infos.appendleft)
        sources["odom"].registerCallback(self._odometry.append)
        self._streams: dict[str, Stream] = {
            "points": self._sweeps,
            "odom": Stream(sources["odom"], MAX_ODOMETRY_AGE / 1e9, ODOMETRY_QUEUE),
            **self._tf,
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
        self._sectors.poll()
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

    def _receive(self, cloud: Any) -> None:
        self._cloud_frame = cloud.header.frame_id
        self._lidar_frame = self._lidar_frame or self._cloud_frame
        try:
            self._sectors.add(decode_cloud(cloud, self._settings.sync.lidar_offset), self._cloud_to_camera())
        except InputError as error:
            self._sweeps.keep(_Refused(cloud.header, str(error)))

    def _keep(self, sweep: Sweep) -> None:
        if not sweep.timed:
            self._notice("the cloud has no usable per-point time, so all its points take the header's stamp")
        self._sweeps.keep(sweep.facing(self._cloud_to_camera()) if sweep.timed else sweep)

    def _cloud_to_camera(self) -> Array:
        """The frame will name missing extrinsics. Here, a camera that looks along x will do."""
        with suppress(InputError):
            if view := self._newest_view():
                return self._extrinsics().lidar_to_camera(self._cloud_frame, view)
        return LEVEL_TO_OPTICAL

    def _follow_tf(self) -> None:
        chosen, view, has_odometry = self._settings.grid.frame, self._newest_view(), self._sources["odom"].connected
        pose = mounting = None
        with suppress(InputError):
            extrinsics = self._extrinsics()
            mounting = extrinsics.awaited(self._cloud_frame, view) if view and self._cloud_frame else 0
            if chosen or not has_odometry:
                pose = extrinsics.transforms.latest(extrinsics.mount(self._lidar_frame, view)[0], chosen or WORLD)
        self._tf["pose"].follow(pose, expected=bool(chosen and not has_odometry))
        self._tf["mounting"].follow(mounting, expected=True)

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
            if isinstance(sweep, _Refused):
                raise InputError(sweep.error)
            if sweep:
                sweep = self._origins.at_the_lidar(sweep, view, parts.get("odom"), stamp)
                self._lidar_frame = sweep.header.frame_id
                place |= self._extrinsics().lidar_place(self._lidar_frame, view, parts.get("odom"), self._notice)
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
        camera, axes = self._settings.camera, Axes(world=world, **names)
        raw = [
            side for side in views if is_raw(self._sources[f"{side}_image"].topic, views[side], camera, self._notice)
        ]
        self._emit(Pairing(stamp, camera, parts, views, place, axes, problems, raw, self._bit_depth, self._notice))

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
