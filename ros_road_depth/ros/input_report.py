"""A node's inputs, as its diagnostics describe them."""

from collections.abc import Iterable

from ros_road_depth.ros.inputs import Input


def _offset(source: Input, anchor: Input) -> float | None:
    return source.traffic.ahead_of(anchor.traffic) if source.traffic.flowing and anchor.traffic.flowing else None


def traffic_values(sources: Iterable[Input], anchor: Input) -> dict[str, str]:
    values = {}
    for source in (source for source in sources if source.connected):
        values[f"{source.topic} rate_hz"] = f"{source.traffic.rate:.1f}"
        values[f"{source.topic} lost"] = str(source.traffic.lost)
        if (offset := _offset(source, anchor)) is not None:
            values[f"{source.topic} offset_s"] = f"{offset:.3f}"
    return values


def why_missing(source: Input, anchor: Input) -> str:
    if (offset := _offset(source, anchor)) is None:
        return f"{source.topic}, which is silent"
    return f"{source.topic}, whose stamps are {offset:+.3f} s from those of {anchor.topic}"
