"""How a frame changes what is known."""

import numpy as np

from ros_road_depth.grid.joining import joined_to
from ros_road_depth.grid.layout import Layout
from ros_road_depth.grid.marks import DISTANCE, FRAMES, FROM, FROM_LIDAR, cells_of, struck_cells
from ros_road_depth.grid.memory import NEVER, Known
from ros_road_depth.grid.observation import Observation
from ros_road_depth.grid.sight import JOINED, NOT_ROAD, ROAD
from ros_road_depth.support.arrays import Array
from ros_road_depth.terrain.coverage import BLIND, HOLE, SEEN
from ros_road_depth.terrain.split import BOTTOM

MAX_VOTES = 3 * ROAD
# Metres around an obstacle in which the mask says more about the obstacle than about the ground.
HALO = 0.6
# What was struck in fewer frames at one place may have been on the move. A van's side takes longer to pass.
LASTING_FRAMES, SETTLED_FRAMES = 3, 10
# In camera heights. Within NEAR, a thing may pass under the sensors. Within STEREO_REACH, stereo places it well.
NEAR, STEREO_REACH = 5.0, 8.0


def updated(known: Known, now: Observation, layout: Layout, footprint: Array, lifetime: float) -> Known:
    marks = now.still_there(known.marks)
    seen = now.states.ravel()[cells_of(marks)] == SEEN
    lost = _lost_from_view(marks, seen, now.camera_height)
    ages = _ages(known.ages, now.states, footprint, lifetime)
    ages.ravel()[cells_of(marks)[lost]] = NEVER
    marks = marks.compress(~lost & ~_flew_past(marks, seen), axis=0)
    return Known(ages, _votes(known.votes, now, layout), np.concatenate([now.marks, marks]))


def _flew_past(marks: Array, seen: Array) -> Array:
    """A moment's strike in the air, over ground that is now in sight. No ray may ever pass just there."""
    return (marks[:, FRAMES] < LASTING_FRAMES) & seen & ((marks[:, BOTTOM] > 0) | (marks[:, FROM] != FROM_LIDAR))


def _lost_from_view(marks: Array, seen: Array, camera_height: float) -> Array:
    """A moment's strike far off, where the ground is now hidden. The cell turns unknown until it is seen again."""
    return (marks[:, FRAMES] < SETTLED_FRAMES) & ~seen & (np.hypot(marks[:, 0], marks[:, 1]) > NEAR * camera_height)


def _ages(ages: Array, states: Array, footprint: Array, lifetime: float) -> Array:
    """Nothing gets under the vehicle or the lowest beam without crossing a beam, so that ground does not age."""
    guarded = ((states == BLIND) | footprint) & (ages < lifetime)
    return np.maximum(ages, NEVER * (states >= HOLE)) * ~((states == SEEN) | guarded)


def _votes(votes: Array, now: Observation, layout: Layout) -> Array:
    about_an_obstacle = struck_cells(layout, now.marks, HALO) & (now.verdicts == NOT_ROAD)
    return (votes + now.verdicts * ~about_an_obstacle).clip(-MAX_VOTES, MAX_VOTES)


def with_joined_road(known: Known, now: Observation, layout: Layout, clear: Array) -> Known:
    """Decided anew while the ground is in sight. Such road is no seed, or it would creep on from frame to frame."""
    votes = known.votes - ((known.votes == JOINED) & (now.states == SEEN))
    joined = joined_to(clear & (votes >= ROAD), votes < 0, now.levels, (votes == 0) & (now.verdicts == 0), layout.side)
    return known._replace(votes=votes + joined)


def vouched_for(known: Known, layout: Layout, out_of_sight: Array, radius: float) -> Known:
    """The user's word replaces what was remembered, but nothing that a sensor can see."""
    cells, far = out_of_sight & (np.hypot(*layout.centres()) < radius), np.hypot(*known.marks[:, :2].T) >= radius
    return Known(known.ages * ~cells, np.where(cells, np.int8(MAX_VOTES), known.votes), known.marks[far])


def worth_keeping(known: Known, camera_height: float) -> Known:
    well_placed = (known.marks[:, FROM] == FROM_LIDAR) | (known.marks[:, DISTANCE] < STEREO_REACH * camera_height)
    return known._replace(marks=known.marks.compress(well_placed, axis=0))
