"""Rates and clocks, from the first seconds of a bag."""

import statistics
from collections import defaultdict
from collections.abc import Iterator

from ros_road_depth.messages.headers import stamp_of
from ros_road_depth.recordings.bag import PATIENCE
from ros_road_depth.recordings.bag_file import BagFile
from ros_road_depth.settings import Settings
from ros_road_depth.tools.doctor.install import Finding

SECONDS = 5
# More than transport and the length of a sweep explain.
OTHER_CLOCK_SECONDS = 0.25
# Seconds within which a recorder subscribes to all topics.
TOGETHER = 0.15


def check_stamps(bag: BagFile, settings: Settings) -> Iterator[Finding]:
    seen: dict[str, list[tuple[float, float]]] = defaultdict(list)
    start = None
    for name, written, message in bag:
        if name == "tf":
            continue
        if written - (start := start or written) > SECONDS * 1e9:
            break
        seen[name].append((written / 1e9, stamp_of(message) / 1e9 + settings.sync.lidar_offset * (name == "points")))
    leads = {name: statistics.median(stamp - written for written, stamp in times) for name, times in seen.items()}
    for name, topic in bag.topics.items():
        if name not in leads:
            yield Finding("warning", f"{topic} is silent for the first {SECONDS} s")
            continue
        offset, span = leads[name] - leads.get("left_image", leads[name]), seen[name][-1][0] - seen[name][0][0]
        if abs(offset) <= OTHER_CLOCK_SECONDS or name.endswith("info"):
            rate = f"{(len(seen[name]) - 1) / span:.1f} Hz" if span else "sent once"
            yield Finding("ok", f"{name}: {topic}, {rate}")
        elif _may_be_late(leads[name], leads["left_image"]):
            late = topic if offset < 0 else bag.topics["left_image"]
            text = f"{late} arrives {abs(offset):.2f} s late, and is paired by its stamps"
            if abs(seen[name][0][1] - seen["left_image"][0][1]) > TOGETHER:
                text += f": if a clock is off instead, the stamps of {topic} are {offset:+.3f} s from the left image's"
            yield Finding("warning", text)
        else:
            fix = f"set sync.lidar_offset to {settings.sync.lidar_offset - offset:.3f}"
            text = f"the stamps of {topic} are {offset:+.3f} s from the left image's"
            yield Finding("error", f"{text}: {fix if name == 'points' else 'share one clock'}")


def _may_be_late(lead: float, image_lead: float) -> bool:
    """Nothing arrives before its stamp. Where the recorder has another clock, only the images show what is on time."""
    on_time = 0 if -PATIENCE < image_lead < TOGETHER else image_lead
    return -PATIENCE < lead - on_time < TOGETHER
