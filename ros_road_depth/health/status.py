"""Which sensors a frame rests on, and the verdict that follows."""

from collections.abc import Collection
from dataclasses import dataclass, replace

from ros_road_depth.settings import SyncSettings

# Stamps this many seconds behind are on another clock, as those of an old bag are, and tell nothing of the age.
OTHER_CLOCK = 600.0


@dataclass(frozen=True)
class Evidence:
    """`sensors` are in the frame's results, and those in `lane` measured the way ahead. `reasons` names each fault."""

    sensors: frozenset[str] = frozenset()
    lane: frozenset[str] = frozenset()
    reasons: tuple[str, ...] = ()

    def doubting(self, why: str) -> "Evidence":
        return replace(self, reasons=(*self.reasons, why))

    def off_lane(self, sensor: str, why: str) -> "Evidence":
        """What the sensor measures elsewhere still holds."""
        return replace(self.doubting(why), lane=self.lane - {sensor})

    def blinded(self, why: str) -> "Evidence":
        return replace(self.doubting(why), lane=frozenset())

    def without(self, sensor: str, why: str) -> "Evidence":
        return replace(self.off_lane(sensor, why), sensors=self.sensors - {sensor})


class Status(str):
    """The text `full`, `degraded` or `blind`, with the sensors that are `missing` and the `reason` in words."""

    missing: tuple[str, ...]
    reason: str

    def __new__(cls, state: str, missing: Collection[str] = (), reason: str = "") -> "Status":
        status = super().__new__(cls, state)
        status.missing, status.reason = tuple(sorted(missing)), reason
        return status


def status_of(evidence: Evidence, in_use: Collection[str]) -> Status:
    missing, reasons = {"camera", *in_use} - evidence.sensors, list(evidence.reasons)
    if missing:
        reasons.append(f"this frame lacks {' and '.join(sorted(missing))}")
    if not evidence.lane:
        return Status("blind", missing, "; ".join(["nothing measured the lane ahead", *reasons]))
    return Status("degraded" if reasons else "full", missing, "; ".join(reasons))


def staleness(age: float, settings: SyncSettings) -> str | None:
    """Why a frame that is `age` seconds old cannot be steered by, if so."""
    if not settings.max_age < age < OTHER_CLOCK:
        return None
    return f"the frame is {age:.1f} s old, over sync.max_age: check the load and the clocks, and use_sim_time for a bag"
