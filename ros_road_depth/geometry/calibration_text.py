"""The text and the numbers of calibration files."""

from pathlib import Path
from typing import Any

import numpy as np
import yaml

from ros_road_depth.errors import InputError
from ros_road_depth.support.arrays import Array

MAX_FILE_BYTES = 1_000_000


def text_of(path: Path) -> str:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise InputError("it is over the limit of 1 MB for a calibration file")
    return path.read_text(encoding="utf-8-sig")


def yaml_of(path: Path) -> Any:
    return yaml.safe_load(text_of(path).expandtabs(2))


def numbers(values: Any, name: str) -> Array:
    try:
        return np.array(values, np.float64).ravel()
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} holds something that is not a number ({error})") from None
