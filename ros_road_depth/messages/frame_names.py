"""What a TF frame's name says of it, by REP 105 and the drivers' habits."""

import re

_LIDAR = re.compile(r"lidar|laser|velo|ouster|hesai|pandar|livox|robosense|(^|[/_])(os\d?|vl[ps]\d*)($|[/_])", re.I)
_BODY = re.compile(r"(^|/)(base(_link|_footprint)?|body|chassis|ego(_vehicle)?|vehicle|car|imu(_link)?)$", re.I)
_WORLD = re.compile(r"(^|/)(odom\w*|map|world|earth|utm|camera_init)$", re.I)


def same_frame(one: str, other: str) -> bool:
    return one.lstrip("/") == other.lstrip("/")


def is_lidar(frame: str) -> bool:
    return bool(_LIDAR.search(frame)) and not is_no_sensor(frame)


def is_world(frame: str) -> bool:
    return bool(_WORLD.search(frame))


def is_no_sensor(frame: str) -> bool:
    return is_world(frame) or bool(_BODY.search(frame))
