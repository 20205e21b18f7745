"""Road from a trained network."""

from pathlib import Path

from ros_road_depth.arrays import Array
from ros_road_depth.inference import Model
from ros_road_depth.resources import shipped
from ros_road_depth.road.network_input import INPUT_SHAPES, colour_input, geometry_input
from ros_road_depth.road.scene import Scene
from ros_road_depth.settings import Settings

BEST_FUSION = "sne"


class NetworkRoad:
    def __init__(self, settings: Settings) -> None:
        method = settings.road.method
        if method == "network" and settings.road.model:
            path = Path(settings.road.model).expanduser()
        else:
            path = shipped(f"models/road_{BEST_FUSION if method == 'network' else method}.onnx")
        self._model = Model(path, "road", INPUT_SHAPES, settings.compute)
        self.description = f"{path.name} on {self._model.provider}"

    def __call__(self, image: Array, scene: Scene | None) -> Array:
        return self._model(image=colour_input(image), geometry=geometry_input(scene))[0][0]
