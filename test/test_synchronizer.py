from itertools import pairwise
from types import SimpleNamespace

from hypothesis import given
from hypothesis import strategies as st

from ros_road_depth.messages.headers import header_at, stamp_of
from ros_road_depth.messages.synchronizer import DeadlineSynchronizer
from ros_road_depth.ros.inputs import SimpleFilter
from ros_road_depth.ros.pacing import MAX_IN_FLIGHT, Pacer


class Source(SimpleFilter):
    connected, standby, topic = True, False, "/scan"


def replay(events, until, required=False):
    """Events are (arrival, source, stamp) in milliseconds. Returns (time, image stamp, scan stamp) of each set."""
    sources, sets, now = {"image": Source(), "scan": Source()}, [], 0

    def emit(anchor, parts):
        sets.append((now, stamp_of(anchor) // 10**6, stamp_of(parts["scan"]) // 10**6 if parts else None))

    synchronizer = DeadlineSynchronizer(
        sources["image"], {"scan": (sources["scan"], 0.06)}, 0.15, emit, required, lambda: now / 1000
    )
    for now in range(until):
        for _, name, stamp in (event for event in events if event[0] == now):
            sources[name].signalMessage(SimpleNamespace(header=header_at(stamp * 10**6, "")))
        if now % 100 == 0:
            synchronizer.poll()
    return sets


def stream(name, stamps, delay=0):
    return [(stamp + delay, name, stamp) for stamp in stamps]


@given(st.integers(0, 250), st.integers(0, 90))
def test_every_frame_is_complete_whichever_input_is_late(scan_delay, image_delay):
    stamps = range(0, 2000, 100)
    sets = replay(stream("image", stamps, image_delay) + stream("scan", stamps, scan_delay), 2400)
    assert sets == [(stamp + max(scan_delay, image_delay), stamp, stamp) for stamp in stamps]


def test_a_fast_camera_gives_one_frame_a_scan_with_the_nearest_image():
    sets = replay(stream("image", range(0, 2000, 33)) + stream("scan", range(10, 1950, 100), 80), 2050)
    assert [scan for _, _, scan in sets] == list(range(10, 1950, 100))
    assert all(abs(image - scan) <= 17 for _, image, scan in sets)


@given(st.sampled_from([10, 33, 100]))
def test_a_stopped_sensor_is_waited_for_once_and_taken_back(period):
    scans = [*range(0, 1000, 100), *range(2000, 3000, 100)]
    sets = replay(stream("image", range(0, 3000, period)) + stream("scan", scans, 20), 3000)
    times = [time for time, _, _ in sets]
    assert max(b - a for a, b in pairwise(times)) < 400
    assert all(time == image for time, image, _ in sets if 1400 < time < 2000)
    assert all(scan is not None for time, _, scan in sets if time > 2200)


def test_a_required_input_is_never_left_out():
    sets = replay(stream("image", range(0, 3000, 100)) + stream("scan", [0, 2500]), 3000, required=True)
    assert sets == [(0, 0, 0), (2500, 2500, 2500)]


def test_a_looping_bag_matches_again_though_the_queue_is_full_of_later_scans():
    first = stream("scan", range(5000, 7000, 100), -5000) + stream("image", [5000], -5000)
    sets = replay(first + stream("scan", [0, 100], 2100) + stream("image", [0, 100], 2110), 2300)
    assert sets[-2:] == [(2110, 0, 0), (2210, 100, 100)]


def test_a_short_loop_does_not_put_the_deadline_off():
    sets = replay([(time, "image", time % 200) for time in range(0, 1000, 100)], 1000)
    assert [time for time, _, _ in sets] == [500, 600, 700, 800, 900]


def test_the_pacer_sends_the_newest_frame_and_forgets_a_dead_worker():
    sent, now = [], 0.0
    pacer = Pacer(lambda: now)
    pacer.finished("road", -1)
    for stamp in range(10):
        pacer.offer(stamp, lambda stamp=stamp: sent.append(stamp))
    assert sent == list(range(MAX_IN_FLIGHT))
    pacer.finished("road", 0)
    assert (sent[-1], pacer.dropped) == (9, 9 - MAX_IN_FLIGHT)
    pacer.offer(10, lambda: sent.append(10))
    assert sent[-1] == 9
    now = 2.0
    pacer.poll()
    assert sent[-1] == 10


@given(st.booleans())
def test_an_excused_input_is_not_waited_for_in_that_frame_alone(excused_first):
    image, scan, sets = Source(), Source(), []
    synchronizer = DeadlineSynchronizer(
        image, {"scan": (scan, 0.01)}, 9, lambda anchor, _: sets.append(stamp_of(anchor))
    )
    steps = [
        lambda: image.signalMessage(SimpleNamespace(header=header_at(10**9, ""))),
        lambda: synchronizer.excuse(10**9, ["scan"]),
    ]
    for step in steps[:: -1 if excused_first else 1]:
        step()
    image.signalMessage(SimpleNamespace(header=header_at(2 * 10**9, "")))
    assert sets == [10**9]
