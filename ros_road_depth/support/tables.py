"""The small models that are JSON files."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from ros_road_depth.errors import InputError
from ros_road_depth.support.resources import shipped

Table = TypeVar("Table")


def read_table(own: str, shipped_name: str, kind: str, parse: Callable[[Any], Table]) -> Table:
    """The user's `own` file, or else the shipped one. `parse` may raise whatever a wrong layout causes."""
    path = Path(own).expanduser() if own else shipped(f"models/{shipped_name}.json")
    if not path.is_file():
        raise InputError(f"the {kind} model {path} does not exist")
    try:
        return parse(json.loads(path.read_text(encoding="utf-8"), parse_constant=_refuse))
    except (ValueError, TypeError, KeyError, AttributeError) as error:
        raise InputError(f"{path} is not a model from road-depth train {kind} ({error!r})") from error


def _refuse(constant: str) -> None:
    raise ValueError(f"it holds {constant}")
