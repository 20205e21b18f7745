"""The small models that are JSON files."""

import json
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from ros_road_depth.errors import InputError
from ros_road_depth.support.resources import shipped, user_path

FORMAT_VERSION = 1
Table = TypeVar("Table")


def read_table(own: str, shipped_name: str, kind: str, parse: Callable[[Any], Table]) -> Table:
    """The user's `own` file, or else the shipped one. `parse` may raise whatever a wrong layout causes."""
    path = user_path(own) if own else shipped(f"models/{shipped_name}.json")
    if not path.is_file():
        raise InputError(f"the {kind} model {path} does not exist")
    try:
        table = json.loads(path.read_text(encoding="utf-8-sig"), parse_constant=_refuse)
        # The first files had no version.
        if (version := table.pop("format_version", 1)) == FORMAT_VERSION:
            return parse(table)
    except (ValueError, TypeError, KeyError, AttributeError) as error:
        raise InputError(f"{path} is not a model from road-depth train {kind} ({error!r})") from error
    raise InputError(f"{path} has format version {version}, and this release reads {FORMAT_VERSION}")


def table_text(table: Mapping[str, Any]) -> str:
    return json.dumps({"format_version": FORMAT_VERSION, **table}) + "\n"


def _refuse(constant: str) -> None:
    raise ValueError(f"it holds {constant}")
