"""The grid stage."""

import numpy as np

from ros_road_depth.frame import Frame
from ros_road_depth.geometry.plane import OPTICAL_TO_BODY
from ros_road_depth.geometry.transforms import rigid, transformed
from ros_road_depth.geometry.vehicle import Vehicle
from ros_road_depth.grid.layout import BLOCKED, FREE, UNSEEN, Grid, Layout
from ros_road_depth.grid.marks import points_of, struck_cells
from ros_road_depth.grid.memory import Known, Memory
from ros_road_depth.grid.observation import Observation
from ros_road_depth.grid.update import updated, vouched_for, with_joined_road, worth_keeping
from ros_road_depth.grid.view import View
from ros_road_depth.settings import Settings
from ros_road_depth.support.arrays import Array
from ros_road_depth.terrain.coverage import SEEN
from ros_road_depth.terrain.drops import LIP
from ros_road_depth.terrain.relief import FLAT, Relief
from ros_road_depth.terrain.split import BOTTOM
from ros_road_depth.terrain.stage import ASSUMED_HEIGHT, Terrain

_NO_GROUND = Relief(rigid(OPTICAL_TO_BODY, (0, 0, ASSUMED_HEIGHT)), FLAT)


class GridStage:
    def __init__(self, settings: Settings) -> None:
        self._settings, self._layout = settings, Layout.of(settings.grid)
        self._footprint = Vehicle(settings.vehicle).covers_ground(*self._layout.centres())

    def __call__(self, frame: Frame, terrain: Terrain | None, view: View | None, memory: Memory, watched: bool) -> Grid:
        """Unless the way ahead is `watched`, remembered ground is not free."""
        layout, settings = self._layout, self._settings
        relief = terrain.relief if terrain else (view and view.relief) or _NO_GROUND
        now = Observation(layout, relief, settings)
        if terrain:
            now.add_sweep(terrain)
        if view:
            now.add_view(frame, view)
        before = memory.recall(layout, frame, relief.frame_to_level)
        known = before
        if radius := memory.take_vouched():
            known = vouched_for(known, layout, now.out_of_sight(frame), radius)
        known = updated(known, now, layout, self._footprint, settings.grid.memory)
        clear = known.ages < settings.grid.memory if watched else now.states == SEEN
        if terrain and view:
            known = with_joined_road(known, now, layout, clear)
        if terrain or (view and (settings.grid.trust_mono or not view.fused.estimated)):
            memory.keep(layout, worth_keeping(known, relief.height), before)
        cells = self._cells(now, known, clear)
        level_to_frame = np.linalg.inv(relief.frame_to_level)
        obstacles = transformed(points_of(known.marks, relief.knots, settings.road.clearance), level_to_frame)
        return Grid(cells, settings.grid.resolution, level_to_frame @ layout.corner_to_level, obstacles)

    def _cells(self, now: Observation, known: Known, clear: Array) -> Array:
        """What the camera says now goes before what it said. An obstacle may reach into the cell beside its strikes."""
        layout, opinion = self._layout, now.verdicts + known.votes * (now.verdicts == 0)
        struck, things = struck_cells(layout, known.marks), known.marks.compress(known.marks[:, BOTTOM] != LIP, axis=0)
        free = clear & (opinion > 0) & ~(struck | struck_cells(layout, things, layout.side))
        blocked = struck | (opinion < 0)
        return UNSEEN + free * np.int8(FREE - UNSEEN) + blocked * np.int8(BLOCKED - UNSEEN)
