"""Results as folders of files. Only what a run wrote is ever replaced or removed."""

import json
import statistics
from collections import Counter, defaultdict, deque
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from ros_road_depth.errors import InputError
from ros_road_depth.pipeline import Pipeline, Result
from ros_road_depth.recordings.own_files import is_ours, signed
from ros_road_depth.recordings.result_files import FIRST_TOPICS, SUFFIXES, files_from
from ros_road_depth.recordings.result_journal import Journal
from ros_road_depth.recordings.result_record import TABLE, TIMING, RunRecord
from ros_road_depth.recordings.result_table import Row, failed_row, row_of, table_of
from ros_road_depth.recordings.result_writer import ResultWriter, folder_of
from ros_road_depth.support.files import write_whole
from ros_road_depth.support.kernels import side_by_side

# Finished frames that a resumed run goes through again, so that it remembers what an unbroken one would.
LEAD_IN = 300


class ResultFolder(ResultWriter):
    def __init__(self, folder: Path, record: RunRecord, topics: Collection[str], pipeline: Pipeline) -> None:
        self._folder, self._record, self._topics, self._pipeline = folder, record, topics, pipeline
        self._journal, self._times = Journal(folder), defaultdict[str, list[float]](list)
        self._rows, self._names, self._lead_in, self._failures = list[Row](), set[str](), set[str](), 0

    @contextmanager
    def writing(self, overwrite: bool, command: str) -> Iterator[None]:
        """A `command` overwrites once, so a recording that is given to another worker goes on where it was."""
        record = self._record
        overwrite &= command != record.command
        change = record.change(self._journal.done)
        earlier = self._written() if overwrite or change else []
        if change and not overwrite and (earlier or any(map(self._journal.done, self._journal.rows))):
            raise InputError(
                f"{self._folder} holds the results of another run ({change}): choose another folder, or add --overwrite"
            )
        self._folder.mkdir(parents=True, exist_ok=True)
        with self._journal.locked():
            if overwrite or change:
                self._journal.clear()
                for path in (*earlier, self._folder / TIMING, self._folder / TABLE):
                    path.unlink(missing_ok=True)
            self._plan_lead_in()
            record.command, record.finished = command, False
            record.save()
            try:
                yield
                record.finished = not self._failures
            except BaseException:
                self._rows += [row for name, row in self._journal.rows.items() if name not in self._names]
                raise
            finally:
                self._write_texts()

    def finished_frames(self) -> int:
        """Their number if nothing is left to do, so that the recording need not be read again. Else 0."""
        record, names = self._record, self._journal.rows
        whole = record.finished and all((self._folder / name).exists() for name in (TIMING, TABLE))
        return (
            len(names) if whole and not record.change(names.__contains__) and all(map(self._journal.done, names)) else 0
        )

    def keep(self, name: str) -> bool:
        if done := self._journal.done(name):
            self._names.add(name)
            self._rows.append(self._journal.rows[name])
        return done

    def leads_in(self, name: str) -> bool:
        return name in self._lead_in

    def write(self, name: str, result: Result) -> None:
        settings = self._pipeline.settings
        paths = {topic: self._path(topic, name) for topic in self._topics if topic in SUFFIXES}
        files = {paths[topic]: one for topic, one in files_from(result, settings.grid).items() if topic in paths}
        ours = [path for path in paths.values() if is_ours(path)]
        if foreign := [path for path in files if path.exists() and path not in ours]:
            raise InputError(f"{foreign[0]} is not of an earlier run, so it is kept: move it to get this frame")
        for path in ours:
            path.unlink()
        contents = side_by_side(lambda path, encode: signed(encode(), path), files.items(), settings.compute.threads)
        for path, content in zip(files, contents, strict=True):
            path.parent.mkdir(exist_ok=True)
            write_whole(path, content)
        sizes = {str(path.relative_to(self._folder)): path.stat().st_size for path in files}
        self._add(row_of(name, result, "road" in self._pipeline.stages), None if result.problems else sizes)
        for stage, milliseconds in result.milliseconds.items():
            self._times[stage].append(milliseconds)

    def write_failure(self, name: str, why: str) -> None:
        self._add(failed_row(name, why), None)

    def _add(self, row: Row, sizes: Mapping[str, int] | None) -> None:
        """Of two frames with one stamp, the journal keeps the first."""
        if row["frame"] not in self._names:
            self._journal.add(row, sizes)
        self._names.add(row["frame"])
        self._rows.append(row)
        self._failures += sizes is None

    def _plan_lead_in(self) -> None:
        recent = deque[str](maxlen=LEAD_IN)
        for name in self._journal.rows:
            if self._journal.done(name):
                recent.append(name)
            else:
                self._lead_in.update(recent)
                recent.clear()
        self._lead_in.update(() if self._record.finished else recent)

    def _write_texts(self) -> None:
        texts = {TABLE: table_of(self._rows)}
        if self._times or not (self._folder / TIMING).exists():
            medians = {stage: round(statistics.median(values), 3) for stage, values in self._times.items()}
            texts[TIMING] = json.dumps(medians, indent=2).encode()
        self._record.write_texts(texts)

    def _path(self, topic: str, name: str) -> Path:
        return self._folder / folder_of(topic) / f"{name}{SUFFIXES[topic]}"

    def _written(self) -> list[Path]:
        """Unsigned results are known by each frame having a file in several folders."""
        topics = FIRST_TOPICS if self._record.unsigned else SUFFIXES
        paths = [path for topic in topics for path in (self._folder / folder_of(topic)).glob(f"*{SUFFIXES[topic]}")]
        files_of = Counter(path.stem for path in paths)
        return [path for path in paths if (files_of[path.stem] > 1 if self._record.unsigned else is_ours(path))]
