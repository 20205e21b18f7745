"""The grid stage."""

import numpy as np

from ros_road_depth.frame import Frame
from ros_road_depth.geometry.plane import OPTICAL_TO_BODY
from ros_road_depth.geometry.transforms import rigid, transformed
from ros_road_depth.geometry.vehicle import Vehicle
from ros_road_depth.grid.joining import joined_to
from ros_road_depth.grid.layout import BLOCKED, FREE, UNSEEN, Grid, Layout
from ros_road_depth.grid.marks import points_of, struck_cells
from ros_road_depth.grid.memory import Known, Memory
from ros_road_depth.grid.observation import Observation
from ros_road_depth.grid.sight import NOT_ROAD, ROAD
from ros_road_depth.grid.update import updated, vouched_for, worth_keeping
from ros_road_depth.grid.view import View
from ros_road_depth.settings import Settings
from ros_road_depth.support.arrays import Array
from ros_road_depth.terrain.coverage import SEEN
from ros_road_depth.terrain.relief import FLAT, Relief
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
        if terrain or (view and (settings.grid.trust_mono or not view.fused.estimated)):
            memory.keep(layout, worth_keeping(known, relief.height), before)
        clear = known.ages < settings.grid.memory if watched else now.states == SEEN
        cells = self._cells(now, known, clear, camera_sees=view is not None)
        level_to_frame = np.linalg.inv(relief.frame_to_level)
        obstacles = transformed(points_of(known.marks, relief.knots, settings.road.clearance), level_to_frame)
        return Grid(cells, settings.grid.resolution, level_to_frame @ layout.corner_to_level, obstacles)

    def _cells(self, now: Observation, known: Known, clear: Array, camera_sees: bool) -> Array:
        """What the camera says now goes before what it said. An obstacle may reach into the cell beside its strikes."""
        layout, opinion = self._layout, now.verdicts + known.votes * (now.verdicts == 0)
        untouched = ~struck_cells(layout, known.marks, layout.side)
        free = clear & (opinion >= ROAD) & untouched
        if camera_sees:
            free |= joined_to(free, known.votes <= NOT_ROAD, now.levels, (opinion == 0) & untouched, layout.side)
        blocked = struck_cells(layout, known.marks) | (opinion <= NOT_ROAD)
        return UNSEEN + free * np.int8(FREE - UNSEEN) + blocked * np.int8(BLOCKED - UNSEEN)
