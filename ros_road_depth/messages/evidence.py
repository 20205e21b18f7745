"""What travels between the nodes beside a frame's pixels: which sensors it rests on, and where they were."""

import json
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from std_msgs.msg import Header

from ros_road_depth.errors import InputError
from ros_road_depth.frame import Axes, Frame
from ros_road_depth.geometry.scan import Motion
from ros_road_depth.health.status import Evidence, Status
from ros_road_depth.support.arrays import Array

_LEVELS = {"full": DiagnosticStatus.OK, "degraded": DiagnosticStatus.WARN, "blind": DiagnosticStatus.ERROR}


@dataclass(frozen=True)
class Context:
    """A decoded status. `place` holds fields of a Frame, and is empty for a frame that frame_sync did not make."""

    header: Header
    evidence: Evidence
    summary: str = ""
    place: dict[str, Any] = field(default_factory=dict)


def _message(header: Header, level: bytes, summary: str, values: dict[str, str]) -> DiagnosticArray:
    entries = [KeyValue(key=key, value=value) for key, value in values.items()]
    status = DiagnosticStatus(level=level, name="road_depth", message=summary, values=entries)
    return DiagnosticArray(header=header, status=[status])


def status_message(header: Header, status: Status) -> DiagnosticArray:
    return _message(
        header, _LEVELS[status], str(status), {"missing": ",".join(status.missing), "reason": status.reason}
    )


def evidence_message(header: Header, evidence: Evidence, summary: str, frame: Frame | None = None) -> DiagnosticArray:
    """Numbers go as JSON, which keeps every bit, so that the nodes and `Pipeline` give the same pixels."""
    values = {"sensors": ",".join(sorted(evidence.sensors)), "lane": ",".join(sorted(evidence.lane))}
    values["reasons"] = "\n".join(evidence.reasons)
    if frame:
        place: dict[str, Any] = {
            "lidar_to_camera": frame.lidar_to_camera,
            "pose": frame.pose,
            "mounting": frame.mounting,
        }
        place |= {"scan_stamp": frame.scan_stamp}
        values["place"] = json.dumps(
            place | {"axes": vars(frame.axes), "motion": frame.motion and vars(frame.motion)}, default=np.ndarray.tolist
        )
    return _message(header, DiagnosticStatus.WARN if evidence.reasons else DiagnosticStatus.OK, summary, values)


def decode_context(message: DiagnosticArray) -> Context:
    try:
        (status,) = message.status
        values = {entry.key: entry.value for entry in status.values}
        sensors, lane = (frozenset(filter(None, values[key].split(","))) for key in ("sensors", "lane"))
        evidence = Evidence(sensors, lane, tuple(values["reasons"].splitlines()))
        place = json.loads(values.get("place", "{}"), object_hook=_with_arrays)
        if place:
            place |= {"axes": Axes(**place["axes"]), "motion": place["motion"] and Motion(**place["motion"])}
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"the status is not one that these nodes wrote: {error!r}") from error
    return Context(message.header, evidence, status.message, place)


def _with_arrays(fields: dict[str, Any]) -> dict[str, Any | Array]:
    return {name: np.array(value) if isinstance(value, list) else value for name, value in fields.items()}
