""".run.json: what a result folder was made from, and which of its text files are ours."""

import hashlib
import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from ros_road_depth import __version__
from ros_road_depth.errors import InputError
from ros_road_depth.support.files import write_whole

RECORD, TIMING, TABLE = ".run.json", "timing.json", "frames.csv"
# The first releases signed nothing.
_UNSIGNED_VERSIONS, _UNSIGNED_STAGES = ("0.1.0", "0.2.0"), {"lidar", "stereo", "mono", "fusion", "road"}


class RunRecord:
    """`job` is all that the pixels depend on, but for `inputs`: each file that is read, and the frame it belongs to."""

    def __init__(self, folder: Path, job: Mapping[str, Any], inputs: Mapping[Path, str | None]) -> None:
        self._folder, self.earlier = folder, record_in(folder)
        self._job = {"version": __version__, **job}
        self._files = {str(path): _state(path, frame) for path, frame in inputs.items()}
        self._texts: dict[str, list[str]] = self.earlier.get("texts", {})
        self.unsigned = self.earlier.get("version") in _UNSIGNED_VERSIONS
        # Every frame of these very files was done without an error.
        self.finished = bool(self.earlier.get("finished")) and self._files == self.earlier.get("files")
        self.command = self.earlier.get("command")
        for path in (folder / TIMING, folder / TABLE):
            if path.exists() and not self._wrote(path):
                raise InputError(f"{path} is not of an earlier run, or was edited: move it, or choose another folder")

    def change(self, done: Callable[[str], bool]) -> str | None:
        """Since the earlier run. The files of a frame that is not done yet may have been added or mended."""
        for name, value in self._job.items():
            if value != self.earlier.get(name):
                return f"its {name} was another" if self.earlier else "it has no record"
        before, now = self.earlier.get("files", {}), self._files
        for path in (path for path in before | now if before.get(path) != now.get(path)):
            if (frame := (now.get(path) or before[path])[2]) is None or done(frame):
                return f"{path} has changed"
        return None

    def save(self) -> None:
        state = {"command": self.command, "finished": self.finished, "texts": self._texts, "files": self._files}
        write_whole(self._folder / RECORD, json.dumps(self._job | state, indent=2).encode())

    def write_texts(self, texts: Mapping[str, bytes]) -> None:
        """Recorded first and beside what they replace, so that an interruption leaves them known as ours."""
        for name, content in texts.items():
            path = self._folder / name
            if path.exists() and not self._wrote(path):
                raise InputError(f"{path} was saved during the run, so it is kept: move it, and run again")
            self._texts[name] = [_digest(content), *([_digest(path.read_bytes())] if path.exists() else [])]
        self.save()
        for name, content in texts.items():
            write_whole(self._folder / name, content)

    def _wrote(self, path: Path) -> bool:
        if _digest(path.read_bytes()) in self._texts.get(path.name, []):
            return True
        timing = _json_object(path) if self.unsigned and path.name == TIMING else None
        return timing is not None and timing.keys() <= _UNSIGNED_STAGES


def record_in(folder: Path) -> dict[str, Any]:
    path = folder / RECORD
    record = _json_object(path) if path.exists() else {}
    if record is None or (path.exists() and "version" not in record):
        raise InputError(f"{path} is not the record of a run: move it, or choose another folder")
    return record


def _state(path: Path, frame: str | None) -> list[Any]:
    """A link that leads nowhere is the fault of its own frame alone."""
    status = path.stat() if path.exists() else path.lstat()
    return [status.st_size, status.st_mtime_ns, frame]


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _json_object(path: Path) -> dict[str, Any] | None:
    try:
        content = json.loads(path.read_bytes())
    except ValueError:
        return None
    return content if isinstance(content, dict) else None
