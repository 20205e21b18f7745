"""The LiDAR stage."""

from dataclasses import dataclass

from ros_road_depth.errors import InputError
from ros_road_depth.geometry.camera import Camera
from ros_road_depth.geometry.scan import AT_REST, Motion, Scan
from ros_road_depth.geometry.vehicle import Vehicle
from ros_road_depth.lidar.bilateral import complete_bilateral
from ros_road_depth.lidar.ip_basic import complete_ip_basic
from ros_road_depth.lidar.occlusion import drop_occluded
from ros_road_depth.lidar.planar import complete_planar
from ros_road_depth.lidar.projection import INVERSE_DEPTH, U, V, project, z_buffer
from ros_road_depth.lidar.spacing import measure_spacing
from ros_road_depth.lidar.spray import drop_spray
from ros_road_depth.settings import Settings
from ros_road_depth.support.arrays import Array


@dataclass(frozen=True)
class LidarDepth:
    """Metres along Z, NaN where unknown."""

    sparse: Array
    dense: Array


class LidarStage:
    def __init__(self, settings: Settings) -> None:
        self._settings, self._vehicle = settings.lidar, Vehicle(settings.vehicle)

    def __call__(self, scan: Scan, lidar_to_camera: Array, camera: Camera, motion: Motion | None = None) -> LidarDepth:
        motion = motion if motion and self._settings.deskew else AT_REST
        returns = project(scan, motion, lidar_to_camera, camera, self._settings.min_range)
        if not len(returns):
            raise InputError(
                f"none of the scan's {len(scan.points)} points lands in the image: check that the transform runs "
                "from the LiDAR to the camera's optical frame (z forward), and is not inverted"
                if len(scan.points)
                else "the scan is empty"
            )
        if self._vehicle.in_view:
            columns, rows = (returns[:, [U, V]].T + 0.5).astype(int)
            returns = returns[~self._vehicle.covers(camera, columns, rows, 1 / returns[:, INVERSE_DEPTH])]
        raw = z_buffer(returns, *camera.shape)
        spacing = measure_spacing(returns, raw, camera)
        returns = drop_occluded(drop_spray(returns, raw, spacing), spacing, camera)
        sparse = z_buffer(returns, *camera.shape)
        if not len(returns):
            dense = sparse
        elif self._settings.completion == "ip_basic":
            dense = complete_ip_basic(sparse)
        elif self._settings.completion == "bilateral":
            dense = complete_bilateral(sparse, spacing)
        else:
            dense = complete_planar(returns, spacing, camera)
        return LidarDepth(sparse, self._vehicle.erase(dense, camera))
