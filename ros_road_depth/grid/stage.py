"""The grid stage."""

from ros_road_depth.frame import Frame
from ros_road_depth.fusion.stage import FusedDepth
from ros_road_depth.grid.cells import Grid, build_grid
from ros_road_depth.road.scene import build_scene
from ros_road_depth.road.stage import Road
from ros_road_depth.settings import Settings


class GridStage:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    def __call__(self, frame: Frame, fused: FusedDepth | None, road: Road) -> Grid:
        ground = road.ground
        if fused and fused.estimated and (scene := build_scene(fused, frame.camera)):
            ground = scene.ground
        return build_grid(road.mask, fused, ground, frame.camera, self._settings)
