"""frames.csv: a row a frame, for finding the bad frames of a long drive."""

import csv
import io
import re
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from ros_road_depth.geometry.transforms import transformed
from ros_road_depth.pipeline import Result

COLUMNS = ("frame", "status", "sensors", "problems", "road_share", "nearest_obstacle", "seconds", "file")
FAILED = "failed"
# Where a spreadsheet would begin a formula, also one that splits cells at semicolons.
_FORMULA = re.compile(r"(^|[;\t\r\n])(?=[\s\"]*[=+\-@])")
Row = Mapping[str, Any]


def row_of(name: str, result: Result, judged: bool) -> Row:
    """Unless `judged`, the stages that give a status did not run."""
    reason = result.status.reason if judged else "; ".join(result.evidence.reasons)
    return {
        "frame": name,
        "status": str(result.status) if judged else "",
        "sensors": ",".join(sorted(result.evidence.sensors)),
        "problems": problems_of(result, reason),
        "road_share": round(np.count_nonzero(result.road.mask) / result.road.mask.size, 4) if result.road else "",
        "nearest_obstacle": _nearest_obstacle(result),
        "stamp": result.frame.stamp,
    }


def problems_of(result: Result, reason: str) -> str:
    """The status's `reason`, after the errors that it does not name."""
    return "; ".join(filter(None, [*(problem for problem in result.problems if problem not in reason), reason]))


def failed_row(name: str, why: str) -> Row:
    return {"frame": name, "status": FAILED, "problems": why}


def table_of(rows: Iterable[Row]) -> bytes:
    """A spreadsheet takes the frame 000012 for 12 and rounds a stamp, so `file` has the name once more."""
    text, start = io.StringIO(), None
    writer = csv.DictWriter(text, COLUMNS, extrasaction="ignore")
    writer.writeheader()
    for row in rows:
        cells = {**row, "file": f"{row['frame']}.png"}
        if "stamp" in row:
            start = row["stamp"] if start is None else start
            cells["seconds"] = round((row["stamp"] - start) / 1e9, 3)
        writer.writerow({key: _as_text(cell) if isinstance(cell, str) else cell for key, cell in cells.items()})
    return text.getvalue().encode(errors="backslashreplace")


def _as_text(cell: str) -> str:
    return _FORMULA.sub(r"\1'", cell)


def _nearest_obstacle(result: Result) -> float | str:
    """Metres along the ground, from the frame's own origin."""
    if not result.grid or result.obstacles is None or not len(result.obstacles):
        return ""
    to_corner = np.linalg.inv(result.grid.corner_to_camera)
    offsets = transformed(result.obstacles, to_corner)[:, :2] - to_corner[:2, 3]
    return round(float(np.hypot(*offsets.T).min()), 2)
