"""The health stage: each sensor counts for what it measured, not for having sent a message."""

from ros_road_depth.errors import InputError
from ros_road_depth.frame import Frame
from ros_road_depth.health.exposure import check_exposure
from ros_road_depth.health.status import Evidence


class InputWatch:
    def __call__(self, frame: Frame) -> tuple[Frame, Evidence]:
        for sensor, side in (("camera", "left"), ("stereo", "right")):
            try:
                if (image := getattr(frame, side)) is not None:
                    check_exposure(image, f"{side} image")
            except InputError as error:
                frame = frame.without(sensor, str(error))
        return frame, Evidence(frame.sensors, frame.sensors - {"camera"}, tuple(frame.problems))
