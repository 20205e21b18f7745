"""From refined cells back to pixels, under the rules that no network may override."""

import numpy as np

from ros_road_depth.fusion.cells import Cells, Layout
from ros_road_depth.fusion.confidence import record
from ros_road_depth.fusion.uncertainty import lidar_sigma, stereo_sigma
from ros_road_depth.support.arrays import Array
from ros_road_depth.support.kernels import inlined, kernel, single

# The most that a return is moved, as a share of its depth.
RETURN_SLACK = 0.04
# A pixel within this share of its cell's LiDAR depth keeps its own detail.
SAME_SURFACE = 0.05
SAME_OBJECT = 0.5
# Inverse depth changes by less than this, per radian and over two rows, on a surface that counts as upright.
UPRIGHT_SLANT = 0.2
# One sensor has missed what the other saw when they differ by this share and by this many pixels of disparity.
MISSED, MISSED_PIXELS = 0.25, 2.0
# A thin object is nearer than both its sides by THIN. Within a metre of the road, they have LOW of its disparity.
THIN, LOW = 0.08, 0.4
# Radians from the nearest return, past which an obstacle can hide between rings.
WIDE_GAP = 0.002
# The least stereo confidence that counts as having seen one.
CLEAR_MATCH = 128


@inlined
def _repeat(row: Array, step: int, pixels: Array) -> None:
    for column in range(len(row)):
        for offset in range(step):
            pixels[np.uint64(column * step + offset)] = row[column]


@kernel
def _spread(row: Array, step: int, pixels: Array) -> None:
    """The usual step is passed as a constant, which lets the loop vectorise."""
    if step == 2:
        _repeat(row, 2, pixels)
    else:
        _repeat(row, step, pixels)


@inlined
def _between(one: float, other: float, share: float) -> float:
    """Interpolated within an object, and never from one to the next."""
    return one + share * (other - one) if abs(other - one) < single(SAME_OBJECT) * min(one, other) else one


@inlined
def _stretch(line: Array, step: int, pixels: Array) -> None:
    for column in range(len(line) - 1):
        for offset in range(step):
            pixels[np.uint64(column * step + offset)] = _between(line[column], line[column + 1], single(offset / step))


@kernel
def _interpolate(plane: Array, row: int, down: float, step: int, line: Array, pixels: Array) -> None:
    upper, lower = plane[row], plane[min(row + 1, len(plane) - 1)]
    for column in range(len(upper)):
        line[column] = _between(upper[column], lower[column], down)
    line[len(upper)] = line[len(upper) - 1]
    if step == 2:
        _stretch(line, 2, pixels)
    else:
        _stretch(line, step, pixels)


@kernel
def _find_overlooked(
    pixels: Array, around: Array, seen: Array, above: Array, below: Array, slant: float, found: Array
) -> None:
    """Stereo overlooks thin poles, so an upright LiDAR surface stays if low and thin, or in front of all it saw."""
    for x in range(len(found)):
        own = pixels[x]
        thin = (own - around[x] > max(single(THIN) * own, single(1))) & (around[x] > single(LOW) * own)
        missed = own - seen[x] > max(single(MISSED) * own, single(MISSED_PIXELS))
        found[x] = (thin | missed) & (abs(below[x] - above[x]) * own * own < slant)


@kernel
def _find_unscanned(
    pixels: Array, matched: Array, rating: Array, lower: Array, lower_rating: Array, beside: Array, found: Array
) -> None:
    """Between rings, only stereo sees a low obstacle. The halo that it puts beside objects is none."""
    for x in range(len(found)):
        # An obstacle's top edge matches poorly, so the face below vouches for it.
        upright = single(abs(lower[x] - matched[x]) < single(1))
        clarity = max(single(rating[x]), upright * single(lower_rating[x]))
        farthest = single(1) + single(3) * stereo_sigma(single(1), pixels[x], clarity)
        found[x] = (clarity >= single(CLEAR_MATCH)) & (beside[x] > 0) & (farthest * beside[x] < pixels[x])


@kernel
def merge(
    layout: Layout,
    cells: Cells,
    refined: tuple[Array, Array],
    sparse: Array,
    dense: Array,
    disparity: Array,
    rating: Array,
    focal: float,
    limit: float,
) -> tuple[Array, Array]:
    step, top, focal_baseline, bias = layout.step, layout.top, single(layout.focal_baseline), cells.bias
    height, width = dense.shape
    depth, confidence = np.empty(dense.shape, np.float32), np.empty(dense.shape, np.uint8)
    spread = np.zeros((8, cells.lidar.shape[1] * step + 1), np.float32)
    sampled, answers, doubts, seen, gaps = spread[0], spread[1], spread[2], spread[3], spread[4]
    around, beside, line = spread[5], spread[6], spread[7, : cells.lidar.shape[1] + 1]
    chosen, sigmas = np.full(width, np.nan, np.float32), np.zeros(width, np.float32)
    lidar, pixels = np.empty(width, np.float32), np.empty(width, np.float32)
    plain, nearer = np.empty(width, np.bool_), np.empty(width, np.bool_)
    radians, slant, widest = single(step / focal), single(UPRIGHT_SLANT / focal), single(0)
    for y in range(height):
        row, down = divmod(y - top, step)
        if y >= top:
            _interpolate(cells.lidar, row, single(down / step), step, line, sampled)
            _interpolate(refined[0], row, single(down / step), step, line, answers)
        if y >= top and down == 0:
            for source, target in (
                (refined[1], doubts),
                (cells.nearest_stereo, seen),
                (cells.around, around),
                (cells.beside, beside),
            ):
                _spread(source[row], step, target)
            _spread(cells.gaps[row], step, gaps)
            widest = cells.widest[row]
        above, below, own, returns = dense[max(y - 1, 0)], dense[min(y + 1, height - 1)], dense[y], sparse[y]
        matched, clarity, lower = disparity[y], rating[y], min(y + 3 * step, height - 1)
        # In short loops, since one over many arrays is not vectorised.
        if y >= top:
            for x in range(width):
                lidar[x] = returns[x] if returns[x] > 0 else own[x]
                pixels[x] = focal_baseline / lidar[x]
            _find_overlooked(pixels, around, seen, above, below, slant * focal_baseline * focal_baseline, plain)
            for x in range(width):
                detail = abs(pixels[x] - sampled[x]) < single(SAME_SURFACE) * pixels[x]
                chosen[x] = (own[x] * sampled[x] if detail & (own[x] > 0) else focal_baseline) / answers[x]
            for x in range(width):
                moved = (returns[x] > 0) & (not abs(chosen[x] - lidar[x]) <= single(RETURN_SLACK) * lidar[x])
                unknown = (not sampled[x] > 0) | (not (lidar[x] > 0) | (matched[x] > 0))
                plain[x] |= moved | unknown | (gaps[x] > widest)
            for x in range(width):
                # Doubt about an edge must not excuse an obstacle that both sensors see.
                agreed = abs(pixels[x] - matched[x]) < single(SAME_SURFACE) * pixels[x]
                sigmas[x] = chosen[x] * min(doubts[x], single(SAME_SURFACE) if agreed else single(np.inf))
            for x in range(width):
                z, sigma = lidar[x], lidar_sigma(lidar[x], radians * gaps[x], gaps[x] <= widest)
                chosen[x], sigmas[x] = (z, sigma) if plain[x] else (chosen[x], sigmas[x])
        for x in range(width):
            pixels[x] = matched[x] + bias[x]
        _find_unscanned(pixels, matched, clarity, disparity[lower], rating[lower], beside, nearer)
        for x in range(width):
            stereo = focal_baseline / pixels[x]
            sigma = stereo_sigma(stereo, pixels[x], clarity[x])
            unscanned = nearer[x] & (radians * gaps[x] > single(WIDE_GAP))
            use_stereo = (not chosen[x] > 0) | unscanned | ((gaps[x] > widest) & (sigma < sigmas[x]))
            chosen[x], sigmas[x] = (stereo, sigma) if use_stereo else (chosen[x], sigmas[x])
        for x in range(width):
            depth[y, x], confidence[y, x] = record(chosen[x], sigmas[x], limit)
        chosen[:] = np.nan
    return depth, confidence
