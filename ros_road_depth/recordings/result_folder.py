"""Results as folders of PNG files. Only what a run wrote is ever replaced or removed."""

import json
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ros_road_depth import __version__
from ros_road_depth.errors import InputError
from ros_road_depth.pipeline import Result
from ros_road_depth.recordings.own_files import note_in, signed
from ros_road_depth.support.files import png_of, to_fixed_point, write_whole
from ros_road_depth.support.kernels import side_by_side

FOLDERS = ("lidar_depth", "stereo_disparity", "mono_depth", "fused_depth", "road_probability", "road_mask")
# The first releases signed nothing.
_UNSIGNED_VERSIONS, _UNSIGNED_STAGES = ("0.1.0", "0.2.0"), {"lidar", "stereo", "mono", "fusion", "road"}


class ResultFolder:
    """`job` is all that the pixels depend on, but for `inputs`: each file that is read, and the frame it belongs to."""

    def __init__(
        self, folder: Path, job: Mapping[str, Any], inputs: Mapping[Path, str | None], overwrite: bool
    ) -> None:
        self._folder, self._timing = folder, folder / "timing.json"
        earlier = self._earlier_record()
        states = {str(path): [path.stat().st_size, path.stat().st_mtime_ns, frame] for path, frame in inputs.items()}
        self._record = {"version": __version__, **job, "files": states, "timing": earlier.get("timing", [])}
        if self._timing.exists() and not self._wrote_timing(earlier):
            raise InputError(f"{self._timing} is not of an earlier run: move it, or choose another folder")
        if overwrite or (change := self._change_since(earlier)):
            written = self._written(earlier)
            if written and not overwrite:
                raise InputError(
                    f"{folder} holds the results of another run ({change}): choose another folder, or add --overwrite"
                )
            for path in (*written, self._timing):
                path.unlink(missing_ok=True)
        folder.mkdir(parents=True, exist_ok=True)
        self._save_record()

    def done(self, name: str) -> bool:
        """The mask is written last. It lists the frame's files, unless the frame had an error."""
        note = note_in(self._path("road_mask", name))
        return bool(note) and all(self._path(kind, name).exists() for kind in str(note).split())

    def write(self, name: str, result: Result, threads: int) -> None:
        images = {kind: to_fixed_point(depth) for kind, depth in result.depths().items() if kind != "stereo_depth"}
        if result.stereo:
            images["stereo_disparity"] = to_fixed_point(result.stereo.pixels)
        if result.road:
            images |= {"road_probability": result.road.probability, "road_mask": result.road.mask}
        present = {path: note_in(path) for kind in reversed(FOLDERS) if (path := self._path(kind, name)).exists()}
        if foreign := [path for path, note in present.items() if note is None and path.parent.name in images]:
            raise InputError(f"{foreign[0]} is not of an earlier run, so it is kept: move it to get this frame")
        for path in (path for path, note in present.items() if note is not None):
            path.unlink()
        note = "" if result.problems else " ".join(images)
        for kind, content in zip(images, side_by_side(png_of, zip(images.values()), threads), strict=True):
            (self._folder / kind).mkdir(exist_ok=True)
            write_whole(self._path(kind, name), signed(content, name, note))

    def write_timing(self, timing: Mapping[str, float]) -> None:
        if timing or not self._timing.exists():
            # Recorded first and beside the last, so that an interruption leaves the file known as ours.
            text = json.dumps(timing, indent=2)
            self._record["timing"] = [*self._record["timing"][-1:], text]
            self._save_record()
            write_whole(self._timing, text.encode())

    def _path(self, kind: str, name: str) -> Path:
        return self._folder / kind / f"{name}.png"

    def _save_record(self) -> None:
        write_whole(self._folder / ".run.json", json.dumps(self._record, indent=2).encode())

    def _earlier_record(self) -> dict[str, Any]:
        path = self._folder / ".run.json"
        record = _json_object(path) if path.exists() else {}
        if record is None or (path.exists() and "version" not in record):
            raise InputError(f"{path} is not the record of a run: move it, or choose another folder")
        return record

    def _wrote_timing(self, earlier: Mapping[str, Any]) -> bool:
        if earlier.get("version") in _UNSIGNED_VERSIONS:
            return (timing := _json_object(self._timing)) is not None and timing.keys() <= _UNSIGNED_STAGES
        return self._timing.read_bytes() in [text.encode() for text in earlier.get("timing", [])]

    def _change_since(self, earlier: Mapping[str, Any]) -> str | None:
        """The files of a frame that is not done yet may have been added or mended."""
        for name in self._record:
            if name not in ("files", "timing") and self._record[name] != earlier.get(name):
                return f"its {name} was another" if earlier else "it has no record"
        before, now = earlier.get("files", {}), self._record["files"]
        for path in (path for path in before | now if before.get(path) != now.get(path)):
            if (frame := (now.get(path) or before[path])[2]) is None or self.done(frame):
                return f"{path} has changed"
        return None

    def _written(self, earlier: Mapping[str, Any]) -> list[Path]:
        """Unsigned results are known by each frame having a file in several folders."""
        paths = [path for kind in FOLDERS for path in (self._folder / kind).glob("*.png")]
        if earlier.get("version") not in _UNSIGNED_VERSIONS:
            return [path for path in paths if note_in(path) is not None]
        files_of = Counter(path.stem for path in paths)
        return [path for path in paths if files_of[path.stem] > 1]


def _json_object(path: Path) -> dict[str, Any] | None:
    try:
        content = json.loads(path.read_bytes())
    except ValueError:
        return None
    return content if isinstance(content, dict) else None
