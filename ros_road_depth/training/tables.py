"""The models that are fitted in one go, and stored as JSON."""

from pathlib import Path

from ros_road_depth.errors import InputError
from ros_road_depth.settings import Settings
from ros_road_depth.support.files import write_whole
from ros_road_depth.support.tables import table_text
from ros_road_depth.training.frames import Source
from ros_road_depth.training.fusion.learning import fit_fusion
from ros_road_depth.training.road.boosting import fit_boosted
from ros_road_depth.training.road.geometric_weights import fit_geometric

FITS = {"fusion": fit_fusion, "boosted": fit_boosted, "geometric": fit_geometric}


def fit_table(kind: str, source: Source, settings: Settings, out: Path) -> Path:
    path = out / f"{kind}.json"
    if path.exists():
        raise InputError(f"{path} exists already: remove it, or choose another --out")
    out.mkdir(parents=True, exist_ok=True)
    write_whole(path, table_text(FITS[kind](source, settings)).encode())
    return path
