"""The fusion stage."""

from dataclasses import dataclass

import numpy as np

from ros_road_depth.errors import InputError
from ros_road_depth.fusion.alone import rate_estimate, rate_lidar, rate_stereo
from ros_road_depth.fusion.cells import gather_cells, lay_out
from ros_road_depth.fusion.merge import merge
from ros_road_depth.fusion.refinement import load_weights, refine
from ros_road_depth.fusion.uncertainty import gaps_between, widest_supported
from ros_road_depth.geometry.camera import Camera
from ros_road_depth.lidar.stage import LidarDepth
from ros_road_depth.settings import Settings
from ros_road_depth.stereo.stage import Disparity
from ros_road_depth.support.arrays import Array, packed


@dataclass(frozen=True)
class FusedDepth:
    """`estimated` depth is monocular, and nothing in it is measured."""

    depth: Array
    confidence: Array
    estimated: bool = False


class FusionStage:
    def __init__(self, settings: Settings) -> None:
        self._limit, self._weights = settings.fusion.max_depth, load_weights(settings.fusion.model)

    def __call__(
        self,
        camera: Camera,
        lidar: LidarDepth | None,
        stereo: Disparity | None,
        mono: Array | None = None,
        image: Array | None = None,
    ) -> FusedDepth:
        """`mono` is used only where the frame has neither of the others. The left `image` sharpens edges."""
        if lidar:
            camera.check_fits(lidar.dense, "LiDAR depth")
            camera.check_fits(lidar.sparse, "sparse LiDAR depth")
            sparse, dense = packed(lidar.sparse), packed(lidar.dense)
        if stereo:
            camera.check_fits(stereo.pixels, "disparity image")
            camera.check_fits(stereo.confidence, "stereo confidence")
            pixels, rating = packed(stereo.pixels), packed(stereo.confidence, np.uint8)
        if lidar and stereo:
            image = np.zeros((*camera.shape, 3), np.uint8) if image is None else packed(image, np.uint8)
            camera.check_fits(image, "left image")
            layout, planes = lay_out(camera, dense, stereo.focal_baseline), (sparse, dense, pixels, rating)
            cells = gather_cells(layout, *planes, image)
            return FusedDepth(
                *merge(layout, cells, refine(cells, self._weights), *planes, float(camera.fy), self._limit)
            )
        if lidar:
            gaps = gaps_between(sparse)
            return FusedDepth(
                *rate_lidar(sparse, dense, gaps, widest_supported(gaps, dense), float(camera.fy), self._limit)
            )
        if stereo:
            return FusedDepth(*rate_stereo(pixels, rating, float(stereo.focal_baseline), self._limit))
        if mono is None:
            raise InputError("no sensor gave any depth")
        camera.check_fits(mono, "monocular depth")
        return FusedDepth(*rate_estimate(packed(mono), self._limit), estimated=True)
