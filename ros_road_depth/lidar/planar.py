"""Our depth completion. Inverse depth is linear across a plane, so interpolating it keeps the road flat."""

import cv2
import numpy as np

from ros_road_depth.geometry.camera import Camera
from ros_road_depth.lidar.projection import INVERSE_DEPTH, U, V
from ros_road_depth.lidar.spacing import Spacing
from ros_road_depth.support.arrays import Array
from ros_road_depth.support.kernels import inlined, kernel, single

SAME_SURFACE = 0.05
# In ring spacings: what still belongs to one ring, and the widest hole that is bridged.
RING_THICKNESS = 0.4
MAX_GAP = 12
MAX_GAP_RADIANS, MAX_PLANE_RADIANS = 0.12, 0.2
WIDENING = 2
# Any plane that passes this many metres or more below the camera is interpolated without further evidence.
PLANE_DISTANCE = 1.0
THIN_OBJECT_CONTRAST = 1.5
# The bits of 2^-11, the inverse of a depth beyond any return.
_CODE_ZERO = (127 - 11) << 12


def complete_planar(returns: Array, spacing: Spacing, camera: Camera) -> Array:
    """Work runs down columns, on a transposed image that starts just above the top ring and in which 0 is unknown."""
    ordered = returns.take(np.argsort(returns[:, V].astype(np.uint16), kind="stable"), axis=0)
    top = max(int(ordered[0, V] - spacing.between) - 4, 0)
    ordered[:, V] -= top
    thickness, height = max(RING_THICKNESS * spacing.between, 1.0), camera.height - top
    crossings = _ring_crossings(ordered, camera.width, height, spacing.along, thickness, camera.cx, camera.fx)
    inverse = _fill_columns(*crossings, height, spacing.between, float(camera.fy))
    smooth = cv2.medianBlur(cv2.medianBlur(inverse, 5), 5)
    depth = np.empty(camera.shape, np.float32)
    depth[:top] = np.nan
    cv2.transpose(_to_depth(smooth, inverse, int(spacing.between) + 1), depth[top:])
    return depth


@inlined
def _to_code(inverse: float) -> np.uint16:
    """A float's middle 16 bits, which keep its order and 0.01 % of precision, and halve the medians' work."""
    return np.uint16(min(max(((int(np.float32(inverse).view(np.int32)) + 1024) >> 11) - _CODE_ZERO, 1), 0xFFFF))


@inlined
def _from_code(code: int) -> float:
    return single(np.int32((code + _CODE_ZERO) << 11).view(np.float32))


@inlined
def _alike(a: float, b: float) -> bool:
    return abs(a - b) < SAME_SURFACE * a


@kernel
def _ring_crossings(
    returns: Array, width: int, height: int, along: float, thickness: float, cx: float, fx: float
) -> tuple[Array, Array, Array]:
    """For each column, from the top: the exact row and the inverse depth at which each ring crosses it."""
    rows, values = np.empty((width, height + 1), np.float32), np.empty((width, height + 1), np.float32)
    counts, weights = np.zeros(width, np.int64), np.zeros(width, np.float32)
    for index in range(len(returns)):
        u, v, value = returns[index, U], returns[index, V], returns[index, INVERSE_DEPTH]
        # Equal angles span more pixels towards the sides.
        reach = single(along * max(0.65 * (1 + ((u - cx) / fx) ** 2), 1.15))
        for column in range(max(int(u - reach + 1), 0), min(int(u + reach) + 1, width)):
            weight = single(reach - abs(column - u) + 1e-3)
            last = counts[column] - 1
            if last < 0 or (v - rows[column, last] > thickness and last < height):
                rows[column, last + 1], values[column, last + 1], weights[column] = v, value, weight
                counts[column] += 1
            elif _alike(value, values[column, last]):
                weights[column] += weight
                share = weight / weights[column]
                rows[column, last] += share * (v - rows[column, last])
                values[column, last] += share * (value - values[column, last])
            elif weight > weights[column]:
                rows[column, last], values[column, last], weights[column] = v, value, weight
    return rows, values, counts


@inlined
def _slope(v: Array, w: Array, gap: int) -> float:
    return (w[gap + 1] - w[gap]) / (v[gap + 1] - v[gap])


@inlined
def _draw(column: Array, start: float, end: float, row: float, value: float, slope: float) -> None:
    for y in range(max(int(start + 1), 0), min(int(end + 1), len(column))):
        column[y] = _to_code(value + slope * (single(y) - row))


@kernel
def _fill_columns(rows: Array, values: Array, counts: Array, height: int, between: float, focal: float) -> Array:
    widest, steepest = min(MAX_GAP * between, MAX_GAP_RADIANS * focal), 1 / (PLANE_DISTANCE * focal)
    filled = np.zeros((len(counts), height), np.uint16)
    flat = single(0)
    for index in range(len(counts)):
        column, v, w, last = filled[index], rows[index], values[index], counts[index] - 1
        if last < 0:
            continue
        _draw(column, v[0] - between / 2, v[0], v[0], w[0], flat)
        slope, below = flat, _slope(v, w, 0) if last else flat
        for gap in range(last):
            above, slope = slope, below
            below = _slope(v, w, gap + 1) if gap + 1 < last else flat
            continues = min(abs(slope - above), abs(slope - below)) < 0.25 * slope
            span = v[gap + 1] - v[gap]
            ground = 0.3 * steepest < slope < steepest
            # Rings need not be regular, so a plane is bridged by its angle alone, or by the gaps above it.
            widest_on_a_plane = max(MAX_PLANE_RADIANS * focal, WIDENING * (v[gap] - v[max(gap - 3, 0)]))
            bridged = span <= widest or (
                span < widest_on_a_plane and (continues or ground or _alike(w[gap], w[gap + 1]))
            )
            if bridged and (_alike(w[gap], w[gap + 1]) or 0 < slope < steepest or continues):
                _draw(column, v[gap], v[gap + 1], v[gap], w[gap], slope)
            else:
                own = (span if span <= widest else between) / 2
                _draw(column, v[gap], v[gap] + own, v[gap], w[gap], flat)
                # Ground that ends in a jump may end in a ditch, so it is not carried past its last ring.
                lip = w[gap + 1] > w[gap] and below > 0.3 * steepest
                _draw(column, v[gap + 1] - (min(own, 2.0) if lip else own), v[gap + 1], v[gap + 1], w[gap + 1], flat)
                slope = flat
        _draw(column, v[last], v[last] + between, v[last], w[last], max(slope, flat))
    return filled


@kernel
def _to_depth(median: Array, inverse: Array, ring: int) -> Array:
    """Take the median, except on a pole that it would erase: near, and seen by the ring above as well."""
    depth = np.empty(median.shape, np.float32)
    for x in range(median.shape[0]):
        own, above, smooth = inverse[x, ring:], inverse[x], median[x, ring:]
        for y in range(len(own)):
            value = _from_code(own[y])
            upright = abs(value - _from_code(above[y])) < single(SAME_SURFACE) * value
            thin = (value > single(THIN_OBJECT_CONTRAST) * _from_code(smooth[y])) & upright
            smooth[y] = own[y] if thin else smooth[y]
        for y in range(median.shape[1]):
            depth[x, y] = single(1) / _from_code(median[x, y]) if median[x, y] else single(np.nan)
    return depth
