"""The camera's part in the grid."""

from collections.abc import Collection
from dataclasses import dataclass

from ros_road_depth.fusion.stage import FusedDepth
from ros_road_depth.geometry.camera import Camera
from ros_road_depth.road.scene import build_scene
from ros_road_depth.road.stage import Road
from ros_road_depth.stereo.stage import Disparity
from ros_road_depth.support.arrays import Array
from ros_road_depth.terrain.relief import Relief


@dataclass(frozen=True)
class View:
    """`own` is the depth that the cameras give by themselves. All else in `fused` is the LiDAR's, or filled in."""

    mask: Array
    fused: FusedDepth
    own: Array | None
    relief: Relief | None


def own_depth(
    fused: FusedDepth | None, stereo: Disparity | None, sensors: Collection[str], scanned: bool
) -> Array | None:
    """Stereo's. With no scan, the fused depth is nothing else."""
    if "stereo" not in sensors or not fused or fused.estimated:
        return None
    return stereo.depth if stereo else None if scanned else fused.depth


def view_of(camera: Camera, road: Road, fused: FusedDepth, own: Array | None, scanned: bool) -> View:
    """Monocular depth stands in only where nothing is measured, and has a ground of its own."""
    if not fused.estimated:
        return View(road.mask, fused, own, road.relief)
    scene = build_scene(fused, camera)
    return View(road.mask, fused, None if scanned else fused.depth, Relief.of_ground(scene.ground) if scene else None)
