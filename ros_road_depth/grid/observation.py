"""What one frame shows of each cell."""

import numpy as np

from ros_road_depth.frame import Frame
from ros_road_depth.fusion.uncertainty import MEASURED_SIGMA
from ros_road_depth.grid.gone import scanned_through, seen_through
from ros_road_depth.grid.layout import Layout
from ros_road_depth.grid.marks import (
    FROM,
    FROM_LIDAR,
    FROM_STEREO,
    LOWEST,
    NO_MARKS,
    cells_of,
    mark_cells,
    outlive,
    struck_cells,
)
from ros_road_depth.grid.sight import judge_cells, scanned_cells
from ros_road_depth.grid.view import View
from ros_road_depth.settings import Settings
from ros_road_depth.support.arrays import Array, packed
from ros_road_depth.terrain.coverage import BLIND, NO_LEVEL, cover
from ros_road_depth.terrain.relief import Relief
from ros_road_depth.terrain.split import TOP
from ros_road_depth.terrain.stage import Terrain
from ros_road_depth.terrain.stereo import Measurements, look_ahead, measurements

# Lone returns within this many metres of something solid are its twigs, spokes or dark paint.
FRINGE = 0.6
_UNDER_THE_CAMERA = np.zeros(3, np.float32)


class Observation:
    """`states` says which ground is seen, `levels` how high it lies, and `verdicts` whether it is road."""

    def __init__(self, layout: Layout, relief: Relief, settings: Settings) -> None:
        self._layout, self._relief, self._settings = layout, relief, settings
        self.states, self.levels = np.zeros(layout.shape, np.uint8), np.full(layout.shape, NO_LEVEL, np.int8)
        self.verdicts, self.marks = np.zeros(layout.shape, np.int8), NO_MARKS
        self.camera_height = relief.height
        self._terrain: Terrain | None = None
        self._stereo: tuple[Measurements, Array, Array] | None = None

    def add_sweep(self, terrain: Terrain) -> None:
        layout, road, eye = self._layout, self._settings.road, terrain.sweep.eye
        reach = layout.reach + float(np.hypot(*eye[:2]))
        coverage = cover(terrain.sweep, terrain.kinds, terrain.lidar_to_level[:3, 2], reach, road.obstacle_height)
        self.states, self.levels = scanned_cells(layout, coverage, eye)
        marks = mark_cells(layout, terrain.strikes, FROM_LIDAR, eye, road.clearance)
        specks = mark_cells(layout, terrain.specks, FROM_LIDAR, eye, road.clearance)
        fringe = struck_cells(layout, marks, FRINGE) & ~struck_cells(layout, marks)
        self.marks, self._terrain = np.concatenate([marks, specks[fringe.ravel()[cells_of(specks)]]]), terrain

    def add_view(self, frame: Frame, view: View) -> None:
        layout, seen = self._layout, measurements(view.fused, self._relief, frame.camera)
        projection = self._projection(frame)
        own = seen.depth if view.own is None else packed(view.own)
        sees_ground = bool(self._terrain or view.relief)
        if sees_ground:
            trusted = np.inf if view.fused.estimated and self._settings.grid.trust_mono else MEASURED_SIGMA
            mask = packed(view.mask, np.uint8)
            self.verdicts = judge_cells(layout, self.states, mask, projection, seen, own, trusted, view.own is not None)
        if view.own is None:
            return
        strikes = look_ahead(seen, own, layout.reach, self._settings.road, sees_ground, alone=not self._terrain)
        marks = mark_cells(layout, strikes, FROM_STEREO, _UNDER_THE_CAMERA, self._settings.road.clearance)
        if self._terrain:
            # One sample is noise, and what lies beside the LiDAR's obstacles is their halo.
            apart = ~struck_cells(layout, self.marks, FRINGE).ravel()[cells_of(marks)]
            marks = self._not_gone(marks[apart & (marks[:, TOP] > marks[:, LOWEST])])
        self.marks = np.concatenate([self.marks, marks])
        self._stereo = None if view.fused.estimated else (seen, own, projection)

    def out_of_sight(self, frame: Frame) -> Array:
        """The cells whose ground no sensor could see, even with nothing in the way."""
        if self._terrain or not frame.camera:
            return self.states == BLIND
        (x, y), camera = self._layout.centres(), frame.camera
        u, v, z = (a * x + b * y + d for a, b, _, d in self._projection(frame))
        return (u < 0) | (u > (camera.width - 1) * z) | (v > (camera.height - 1) * z)

    def _projection(self, frame: Frame) -> Array:
        return packed(frame.camera.matrix @ np.linalg.inv(self._relief.frame_to_level)[:3])

    def still_there(self, marks: Array) -> Array:
        """Those that this frame neither makes anew nor sees to be gone."""
        return self._not_gone(marks.compress(outlive(self._layout, marks, self.marks), axis=0))

    def _not_gone(self, marks: Array) -> Array:
        states = self.states.ravel()
        if self._terrain:
            marks = marks[~scanned_through(marks, self._terrain.sweep, self._terrain.kinds, self._relief.knots, states)]
        if self._stereo:
            # Stereo overlooks thin things, so it does not overrule a LiDAR.
            may_judge = (marks[:, FROM] == FROM_STEREO) | (self._terrain is None)
            marks = marks[~(seen_through(marks, *self._stereo, states) & may_judge)]
        return marks
