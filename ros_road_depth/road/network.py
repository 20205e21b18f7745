"""Road from a trained network."""

from ros_road_depth.arrays import Array
from ros_road_depth.inference import Model, model_path
from ros_road_depth.road.network_input import INPUT_SHAPES, colour_input, geometry_input
from ros_road_depth.road.scene import SCENE_SIZE, Scene
from ros_road_depth.settings import Settings

BEST_FUSION = "sne"


class NetworkRoad:
    scene_size = SCENE_SIZE

    def __init__(self, settings: Settings) -> None:
        method = settings.road.method
        path = (
            model_path(settings.road.model, f"road_{BEST_FUSION}")
            if method == "network"
            else model_path("", f"road_{method}")
        )
        self._model = Model(path, "road", lambda _: INPUT_SHAPES, settings.compute)
        self.description = self._model.description

    def __call__(self, image: Array, scene: Scene | None) -> Array:
        return self._model(image=colour_input(image), geometry=geometry_input(scene))[0][0]
