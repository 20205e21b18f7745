"""Finding the recordings in folders, and a result folder of its own for each."""

import hashlib
import logging
import os
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

from rosbags.highlevel import AnyReader
from rosbags.typesys import Stores, get_typestore

from ros_road_depth.errors import InputError
from ros_road_depth.recordings.result_record import RECORD, record_in
from ros_road_depth.recordings.sources import BAG_SUFFIXES, is_kitti, is_plain
from ros_road_depth.support.files import in_natural_order

# In nanoseconds: how far the parts of a split bag may overlap, and lie apart.
OVERLAP, GAP = 50_000_000, 1_000_000_000
_log = logging.getLogger(__name__)


def recordings_in(path: Path, out: Path, above: Collection[Path] = ()) -> list[Path]:
    """`path` itself, unless it is a folder of recordings. `above` guards against links that lead in a circle."""
    if not path.is_dir() or is_kitti(path) or is_plain(path) or (path / "metadata.yaml").exists():
        return [path]
    children = [path / name for name in in_natural_order(child.name for child in path.glob("[!.]*"))]
    bags, within = [one for one in children if one.suffix in BAG_SUFFIXES and not one.is_dir()], list[Path]()
    for folder in (one for one in children if one.is_dir() and not (one / RECORD).exists()):
        if folder.resolve() not in (*above, path.resolve(), out.resolve()):
            within += recordings_in(folder, out, (*above, path.resolve()))
    # Further down, a lone file goes by its own name, which stays when others join it. rosbag2's are NAME_0.
    lone = above and len(bags) == 1 and not name_of(bags[0]).endswith("_0")
    if bags and not within and not lone and _are_one_bag(bags):
        return [path]
    if not bags and not within:
        if not above:
            return [path]
        _log.warning("%s holds no recording", path)
    return bags + within


def _are_one_bag(files: list[Path]) -> bool:
    """A recorder that lost power leaves no metadata.yaml, and parts that follow each other without a gap."""
    spans = (span for file in files for span in _span(file))
    timed = 1
    for (start, end), (next_start, _) in pairwise(spans):
        if next_start <= start or not -OVERLAP < next_start - end < GAP:
            return False
        timed += 1
    prefix = re.sub(r"\d+$", "", name_of(files[0]))
    return timed == len(files) or all(name_of(file) == f"{prefix}{index}" for index, file in enumerate(files))


def _span(file: Path) -> Iterator[tuple[int, int]]:
    """Nothing for a file that is cut off or compressed as a whole."""
    with suppress(Exception), AnyReader([file], default_typestore=get_typestore(Stores.EMPTY)) as reader:
        yield reader.start_time, reader.end_time


def name_of(path: Path) -> str:
    name = Path(os.path.abspath(path)).name  # noqa: PTH100  (a link keeps its own name)
    while Path(name).suffix in BAG_SUFFIXES:
        name = Path(name).stem
    return name


def folders_for(paths: Iterable[Path], out: Path) -> dict[Path, Path]:
    """Inputs that share a name add their folder's and a checksum of their path. Each keeps the folder that it has."""
    inputs = {path.resolve(): path for path in paths}
    # Some file systems take A and a for one name.
    users = Counter(name_of(path).casefold() for path in inputs.values())
    folders = {}
    for resolved, path in inputs.items():
        name, checksum = name_of(path), hashlib.sha256(bytes(resolved)).hexdigest()[:8]
        short, long = out / name, out / f"{name}-{resolved.parent.name}-{checksum}"
        alone = users[name.casefold()] == 1 and not long.exists()
        folders[path] = short if alone or _input_of(short) == str(resolved) else long
    return folders


def _input_of(folder: Path) -> str | None:
    with suppress(InputError, OSError):
        return record_in(folder).get("input")
    return None
