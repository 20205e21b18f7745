"""How a model from `road-depth import` says what size of image it takes: in its design's name."""

import re


def imported_design(size: tuple[int, int]) -> str:
    return f"imported_{size[0]}x{size[1]}"


def imported_size(design: str) -> tuple[int, int] | None:
    """Width and height, or None for a design of our own."""
    match = re.fullmatch(r"imported_(\d+)x(\d+)", design)
    return (int(match[1]), int(match[2])) if match else None
