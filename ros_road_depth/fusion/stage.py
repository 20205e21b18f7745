"""The fusion stage."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from ros_road_depth.arrays import Array, packed
from ros_road_depth.fusion.confidence import SIGMA_OF_CONFIDENCE, confidence_of
from ros_road_depth.geometry.camera import Camera
from ros_road_depth.kernels import kernel, single
from ros_road_depth.lidar.stage import LidarDepth
from ros_road_depth.settings import Settings
from ros_road_depth.stereo.match import FINEST_SIGMA
from ros_road_depth.stereo.stage import Disparity

# Standard deviations. LiDAR: metres, a share of the depth, and a further share for each radian from a return.
RANGE_SIGMA, RETURN_SIGMA, GAP_SIGMA = 0.02, 0.003, 2.0
# Inverse depth changes by less than this, per radian and over two rows, on a surface that counts as upright.
UPRIGHT_SLANT = 0.2
# Radians from the nearest return.
WIDE_GAP = 0.005
# Depth this many usual gaps from a return, as on a wet road, is no better than an estimate.
UNSUPPORTED_GAP = 3
# Monocular depth, as a share of the depth: its root mean square relative error on frames that it was not trained on.
MONO_SIGMA = 0.25
# Depth that is less certain than this share of itself is an estimate, not a measurement.
MEASURED_SIGMA = 0.15


@dataclass(frozen=True)
class FusedDepth:
    depth: Array
    confidence: Array

    @cached_property
    def estimated(self) -> bool:
        """Whether nothing in it is measured. The confidence says so, so that it holds across topics too."""
        depth, sigma = self.depth[::4, ::4], SIGMA_OF_CONFIDENCE[self.confidence[::4, ::4]]
        return bool(np.any(depth > 0) and not np.any(sigma < MEASURED_SIGMA * depth))


def sensors_of(lidar: LidarDepth | None, stereo: Disparity | None) -> str:
    """What a fused depth is made of, as a comma list."""
    return ",".join(name for name, depth in (("lidar", lidar), ("stereo", stereo)) if depth) or "mono"


class FusionStage:
    def __init__(self, settings: Settings) -> None:
        self._max_depth = settings.fusion.max_depth

    def __call__(
        self, camera: Camera, lidar: LidarDepth | None, stereo: Disparity | None, mono: Array | None = None
    ) -> FusedDepth:
        """`mono` is used only where the frame has neither of the others."""
        if mono is not None and not (lidar or stereo):
            camera.check_fits(mono, "monocular depth")
            return FusedDepth(*_rate_estimate(packed(mono), self._max_depth))
        dense = pixels = sparse = np.full(camera.shape, np.nan, np.float32) if not (lidar and stereo) else lidar.dense
        gaps: Array = np.zeros(camera.shape, np.uint8)
        rating, widest = gaps, np.zeros(camera.height, np.float32)
        if lidar:
            camera.check_fits(lidar.dense, "LiDAR depth")
            camera.check_fits(lidar.sparse, "sparse LiDAR depth")
            sparse, dense = packed(lidar.sparse), packed(lidar.dense)
            gaps = cv2.distanceTransform(np.isnan(sparse).view(np.uint8), cv2.DIST_L1, 3, dstType=cv2.CV_8U)
            widest = _widest_supported(gaps, dense)
        if stereo:
            camera.check_fits(stereo.pixels, "disparity image")
            camera.check_fits(stereo.confidence, "stereo confidence")
            pixels, rating = packed(stereo.pixels), packed(stereo.confidence, np.uint8)
        scales = np.array(
            [
                GAP_SIGMA / camera.fy,
                UPRIGHT_SLANT / camera.fy,
                stereo.focal_baseline if stereo else 1,
                self._max_depth,
            ],
            np.float32,
        )
        return FusedDepth(*_fuse(sparse, dense, gaps, widest, pixels, rating, scales))


@kernel
def _widest_supported(gaps: Array, dense: Array) -> Array:
    """For each row, since ring spacing varies: how far from a return the completion can still be trusted."""
    band = max(len(gaps) // 12, 1)
    widest = np.empty(len(gaps), np.float32)
    for start in range(0, len(gaps), band):
        counts = np.zeros(256, np.int64)
        for y in range(start, min(start + band, len(gaps))):
            for x in range(y % 16, gaps.shape[1], 16):
                counts[gaps[y, x]] += dense[y, x] > 0
        median = np.searchsorted(np.cumsum(counts), counts.sum() / 2)
        widest[start : start + band] = UNSUPPORTED_GAP * (median + 1)
    return widest


@kernel
def _rate_estimate(estimate: Array, max_depth: float) -> tuple[Array, Array]:
    depth, confidence = np.empty(estimate.shape, np.float32), np.empty(estimate.shape, np.uint8)
    for y in range(estimate.shape[0]):
        for x in range(estimate.shape[1]):
            z = estimate[y, x]
            known = (z > 0.1) & (z <= max_depth)
            depth[y, x] = z if known else single(np.nan)
            confidence[y, x] = confidence_of(single(MONO_SIGMA) * z) if known else np.uint8(0)
    return depth, confidence


@kernel
def _fuse(
    sparse: Array, dense: Array, gaps: Array, widest_gaps: Array, disparity: Array, rating: Array, scales: Array
) -> tuple[Array, Array]:
    """Where the sensors agree, their inverse-variance mean; elsewhere the more certain one."""
    gap_sigma, slant, focal_baseline, max_depth = scales
    depth, confidence = np.empty(dense.shape, np.float32), np.empty(dense.shape, np.uint8)
    for y in range(dense.shape[0]):
        widest = widest_gaps[y]
        above, below = dense[max(y - 1, 0)], dense[min(y + 1, len(dense) - 1)]
        for x in range(dense.shape[1]):
            lidar = sparse[y, x] if sparse[y, x] > 0 else dense[y, x]
            guess = single(MONO_SIGMA) if gaps[y, x] > widest else gap_sigma * gaps[y, x]
            lidar_sigma = single(RANGE_SIGMA) + lidar * (single(RETURN_SIGMA) + guess)
            stereo = focal_baseline / disparity[y, x]
            stereo_sigma = stereo * single(255 * FINEST_SIGMA) / (disparity[y, x] * single(rating[y, x]))
            variance = lidar_sigma * lidar_sigma + stereo_sigma * stereo_sigma
            # Stereo overlooks thin poles, so an upright LiDAR surface in front of it stays.
            upright = (lidar < stereo) & (gaps[y, x] <= widest) & (abs(below[x] - above[x]) < slant * lidar * lidar)
            # And between distant rings, only stereo sees a low obstacle.
            unscanned = (stereo < lidar) & (gap_sigma * gaps[y, x] > single(GAP_SIGMA * WIDE_GAP))
            surer = (not stereo_sigma < lidar_sigma) & (not unscanned)
            use_lidar = (lidar > 0) & ((gaps[y, x] == 0) | upright | surer)
            z, sigma = (lidar, lidar_sigma) if use_lidar else (stereo, stereo_sigma)
            if (lidar - stereo) * (lidar - stereo) < single(9) * variance:
                z = lidar + (stereo - lidar) * lidar_sigma * lidar_sigma / variance
                sigma = lidar_sigma * stereo_sigma / np.sqrt(variance)
            known = (z > 0) & (z <= max_depth)
            depth[y, x] = z if known else single(np.nan)
            confidence[y, x] = confidence_of(sigma) if known else np.uint8(0)
    return depth, confidence
