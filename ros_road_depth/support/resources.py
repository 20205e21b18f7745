"""Where files are: the shipped ones in a checkout or under an install's `share`, and those that users name."""

import os
from pathlib import Path

from ros_road_depth.errors import InputError


def shipped(relative: str) -> Path:
    package = Path(__file__).resolve().parents[1]
    for root in (package.parent, *(prefix / "share" / package.name for prefix in package.parents)):
        if (root / relative).exists():
            return root / relative
    raise InputError(f"{relative} is missing from this installation: install ros_road_depth again")


def user_path(text: str) -> Path:
    """With `~` expanded. `~name` stays as it is where there is no such user, for which pathlib would raise."""
    return Path(os.path.expanduser(text))  # noqa: PTH111
