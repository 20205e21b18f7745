"""The stages in order, without ROS."""

import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass, field
from functools import cached_property, partial

from ros_road_depth.errors import InputError
from ros_road_depth.frame import Frame
from ros_road_depth.fusion.stage import FusedDepth, FusionStage
from ros_road_depth.geometry.ground import Hold
from ros_road_depth.geometry.plane import Plane
from ros_road_depth.grid.layout import Grid
from ros_road_depth.grid.memory import Memory
from ros_road_depth.grid.stage import GridStage
from ros_road_depth.grid.view import View, own_depth, view_of
from ros_road_depth.health.stage import DepthWatch, InputWatch
from ros_road_depth.health.status import Evidence, Status, status_of
from ros_road_depth.lidar.stage import LidarDepth, LidarStage
from ros_road_depth.mono.stage import MonoStage
from ros_road_depth.road.stage import Road, RoadStage
from ros_road_depth.settings import SENSORS, Settings
from ros_road_depth.stereo.stage import Disparity, StereoStage
from ros_road_depth.support.arrays import Array
from ros_road_depth.terrain.mounting import Mounting, held
from ros_road_depth.terrain.relief import Relief
from ros_road_depth.terrain.stage import Terrain, TerrainStage

MAX_VOUCHED = 15.0
# Each stage, and those that it builds on.
_NEEDS = {"grid": {"road"}, "road": {"fusion", "terrain"}, "fusion": {"lidar", "stereo"}}


@dataclass
class Result:
    """A stage that the frame's sensors do not allow leaves None. `problems` says why a stage refused its input.

    `frame` is the input without the sensors that were found to be lost. `obstacles` is None for a blind frame, since an
    empty cloud would claim that nothing is in the way.
    """

    frame: Frame
    evidence: Evidence
    lidar: LidarDepth | None = None
    stereo: Disparity | None = None
    mono: Array | None = None
    fused: FusedDepth | None = None
    terrain: Terrain | None = None
    road: Road | None = None
    grid: Grid | None = None
    obstacles: Array | None = None
    status: Status = field(default_factory=lambda: Status("blind"))
    milliseconds: dict[str, float] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)

    @property
    def depth_sensors(self) -> str:
        """What the fused depth is made of: a comma list, `mono` or `none`."""
        if self.fused is None or self.fused.estimated:
            return "mono" if self.fused else "none"
        return ",".join(sorted(self.evidence.sensors - {"camera"}))

    def depths(self) -> dict[str, Array]:
        depths = {
            "lidar_depth": self.lidar.dense if self.lidar else None,
            "stereo_depth": self.stereo.depth if self.stereo else None,
            "mono_depth": self.mono,
            "fused_depth": self.fused.depth if self.fused else None,
        }
        return {name: depth for name, depth in depths.items() if depth is not None}

    @contextmanager
    def attempt(self, stage: str) -> Iterator[None]:
        """As among the nodes, a stage that refuses its input does not stop the others."""
        start = time.perf_counter()
        try:
            yield
        except InputError as error:
            self.problems.append(f"{stage}: {error}")
        else:
            self.milliseconds[stage] = 1000 * (time.perf_counter() - start)


class Surroundings:
    """From a frame and its fused depth to all that a vehicle steers by. `road_fusion` runs this part."""

    def __init__(self, settings: Settings, sensors: Collection[str] = SENSORS) -> None:
        self._sensors = sensors
        self.configure(settings)
        self.reset()

    def configure(self, settings: Settings) -> None:
        """What is remembered of earlier frames stays. If this raises, nothing has changed."""
        self.road, self._terrain, self._grid = RoadStage(settings), TerrainStage(settings), GridStage(settings)
        self._settings = settings

    def reset(self) -> None:
        self._mounting, self._memory = Mounting(), Memory()
        self._stamp: int | None = None

    @property
    def camera_height(self) -> float:
        return self._mounting.camera_height

    def vouch(self, metres: float) -> None:
        """Your word that the ground which no sensor can see, this far around the camera, is clear road right now."""
        if not 0 < metres <= MAX_VOUCHED:
            raise InputError(f"one can vouch for more than 0 and up to {MAX_VOUCHED:g} metres, not {metres:g}")
        self._memory.vouched = metres

    def sort_scan(self, frame: Frame, result: Result) -> None:
        """The first step alone, which gives `result.terrain`."""
        if self._stamp is not None and not frame.follows(self._stamp):
            self.reset()
        self._stamp = frame.stamp
        if frame.scan is not None and "lidar" in result.evidence.sensors:
            with result.attempt("terrain"):
                result.terrain = self._terrain(frame, self._mounting)

    def __call__(self, frame: Frame, result: Result, with_grid: bool = True) -> None:
        """Adds to a `result` that holds `fused` and `evidence`, and `stereo` if there is a scan too."""
        self.sort_scan(frame, result)
        relief = result.terrain.relief if result.terrain else None
        if frame.camera:
            with result.attempt("road"):
                result.road = self.road(frame.left, frame.camera, result.fused, relief, self._hold(frame, relief))
        if with_grid and (result.road or result.terrain):
            with result.attempt("grid"):
                result.grid = self._grid(
                    frame, result.terrain, self._view(frame, result), self._memory, bool(result.evidence.lane)
                )
        self._conclude(frame, result, with_grid)

    def _view(self, frame: Frame, result: Result) -> View | None:
        if not (result.road and result.fused and "camera" in result.evidence.sensors):
            return None
        own = own_depth(result.fused, result.stereo, result.evidence.sensors, bool(result.terrain))
        return view_of(frame.camera, result.road, result.fused, own, bool(result.terrain))

    def _conclude(self, frame: Frame, result: Result, with_grid: bool) -> None:
        evidence, world = result.evidence, self._settings.grid.frame
        estimated = bool(result.fused and result.fused.estimated)
        searched = {"lidar"} if result.terrain else set()
        if result.road and own_depth(result.fused, result.stereo, evidence.sensors, bool(result.terrain)) is not None:
            searched |= {"stereo"}
        if frame.scan and "lidar" in evidence.sensors and not result.terrain:
            evidence = evidence.doubting("the scan could not be searched for obstacles")
        if evidence.lane and (not evidence.lane & searched or (with_grid and not result.grid)):
            evidence = evidence.blinded("no obstacles could be found")
        if frame.camera and not result.road:
            evidence = evidence.doubting("the road could not be found")
        if world and frame.pose_in(world) is None:
            evidence = evidence.doubting(f"neither TF nor odometry gives this frame's pose in {world!r}, for the grid")
        result.status = status_of(evidence, self._sensors)
        if result.grid and (evidence.lane or (estimated and self._settings.grid.trust_mono)):
            result.obstacles = result.grid.obstacles

    def _hold(self, frame: Frame, relief: Relief | None) -> Hold:
        if relief:
            return partial(held, known=Plane.of_level_frame(relief.frame_to_level))
        return partial(self._mounting.of_camera, frame, height=self._settings.mono.camera_height)


class Pipeline:
    def __init__(
        self,
        settings: Settings | None = None,
        always_mono: bool = False,
        sensors: Collection[str] = SENSORS,
        stages: Collection[str] = ("grid",),
    ) -> None:
        """A frame that lacks one of `sensors` is not `full`.

        Without `always_mono`, monocular depth is computed only for frames that have no other. Only `stages` and those
        that they build on are run, and without `road` there is no status.
        """
        self.stages = set(stages)
        for stage, needs in _NEEDS.items():
            self.stages |= needs if stage in self.stages else set()
        settings = settings or Settings()
        self.settings, self._always_mono, self._sensors = settings, always_mono, sensors
        self.lidar, self.stereo, self.fusion = LidarStage(settings), StereoStage(settings), FusionStage(settings)
        self._warm: set[frozenset[str]] = set()
        self._start_afresh()

    def _start_afresh(self) -> None:
        self._inputs, self.depth_watch = InputWatch(self.settings), DepthWatch(self.settings)
        self._stamp: int | None = None
        self.surroundings = Surroundings(self.settings, self._sensors)

    @property
    def road(self) -> RoadStage:
        return self.surroundings.road

    @cached_property
    def mono(self) -> MonoStage:
        return MonoStage(self.settings)

    def warm_up(self, frame: Frame) -> None:
        """Compile what this frame's sensors need, so that the next call's times are the real ones."""
        if frame.sensors not in self._warm:
            self._warm.add(frame.sensors)
            stand_in = copy(self)
            stand_in._start_afresh()
            stand_in(frame)

    def __call__(self, frame: Frame) -> Result:
        start = time.perf_counter()
        frame, evidence = self._inputs(frame.only(self._sensors))
        result = Result(frame, evidence, problems=list(frame.problems))
        result.milliseconds["health"] = 1000 * (time.perf_counter() - start)
        if frame.camera:
            self._measure(frame, result)
        if "road" in self.stages:
            self.surroundings(frame, result, with_grid="grid" in self.stages)
        elif "terrain" in self.stages:
            self.surroundings.sort_scan(frame, result)
        self._stamp = frame.stamp
        return result

    def _measure(self, frame: Frame, result: Result) -> None:
        frame, fuse = frame.only(self.stages), "fusion" in self.stages
        if frame.scan is not None:
            with result.attempt("lidar"):
                result.lidar = self.lidar(frame.scan, frame.lidar_to_frame, frame.camera, frame.motion)
        if frame.right is not None and frame.rig is not None:
            with result.attempt("stereo"):
                result.stereo = self.stereo(frame.left, frame.right, frame.rig)
        elif frame.depth is not None:
            with result.attempt("stereo"):
                result.stereo = Disparity.from_camera(frame.depth, frame.camera, self.settings)
        if fuse:
            result.evidence = self.depth_watch(frame, result.evidence, result.lidar, result.stereo)
        if self._always_mono or (fuse and not (result.lidar or result.stereo)):
            mono, lost = self.mono, frame.sensors == {"camera"} and frame.follows(self._stamp)
            with result.attempt("mono"):
                result.mono = mono(frame.left, frame.camera, self.surroundings.camera_height * lost)
        if fuse:
            with result.attempt("fusion"):
                result.fused = self.fusion(frame.camera, result.lidar, result.stereo, result.mono, frame.left)
