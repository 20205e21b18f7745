"""Which frames a result folder holds: a line a frame, added once its files are written, so a kill loses nothing."""

import fcntl
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from ros_road_depth.errors import InputError
from ros_road_depth.recordings.result_table import Row


class Journal:
    """A frame's `files` are their sizes by their paths in the folder, or None if it had an error."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._path = folder, folder / ".frames.jsonl"
        self.rows: dict[str, Row] = {}
        self._files: dict[str, Mapping[str, int] | None] = {}
        for line in self._path.read_bytes().splitlines() if self._path.exists() else ():
            # A line that a kill cut off leaves its frame to be done again.
            with suppress(ValueError, KeyError, TypeError):
                self._remember(**json.loads(line))

    @contextmanager
    def locked(self) -> Iterator[None]:
        """The system lifts the lock of a process that dies."""
        with self._path.open("ab") as self._file:
            try:
                fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise InputError(f"another run is writing to {self._folder}: wait for it, or stop it") from None
            yield

    def done(self, name: str) -> bool:
        files = self._files.get(name)
        return files is not None and all(self._size(file) == size for file, size in files.items())

    def add(self, row: Row, files: Mapping[str, int] | None) -> None:
        self._file.write(b"\n" + json.dumps({"row": row, "files": files}).encode())
        self._file.flush()
        self._remember(row, files)

    def clear(self) -> None:
        self._file.truncate(0)
        self.rows, self._files = {}, {}

    def _remember(self, row: Row, files: Mapping[str, int] | None) -> None:
        self.rows[row["frame"]], self._files[row["frame"]] = row, files

    def _size(self, file: str) -> int | None:
        path = self._folder / file
        return path.stat().st_size if path.is_file() else None
