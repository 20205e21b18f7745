"""Which messages become a frame, and when. Times are in milliseconds."""

from itertools import pairwise
from types import SimpleNamespace

from hypothesis import given
from hypothesis import strategies as st

from ros_road_depth.messages.headers import header_at, stamp_of
from ros_road_depth.messages.streams import InfoStream, Source, Stream
from ros_road_depth.messages.sweep_pairing import SweepSynchronizer
from ros_road_depth.messages.synchronizer import Synchronizer
from ros_road_depth.ros.pacing import MAX_IN_FLIGHT, Pacer


def replay(events, until, kind=SweepSynchronizer, deadline=0.15, **options):
    """Events are (arrival, source, stamp). Returns (time, image stamp, scan stamp) of each set."""
    sources, sets, now = {"image": Source(), "scan": Source()}, [], 0

    def emit(anchor, parts):
        sets.append((now, *(one and stamp_of(one) // 10**6 for one in (anchor, parts.get("points")))))

    images, scans = Stream(sources["image"], size=64), Stream(sources["scan"], 0.06, 64)
    synchronizer = kind(images, {"points": scans}, emit, deadline, clock=lambda: now / 1000, **options)
    for now in sorted({*range(0, until, 20), *(event[0] for event in events if event[0] < until)}):
        for _, name, stamp in (event for event in events if event[0] == now):
            sources[name].signalMessage(SimpleNamespace(header=header_at(stamp * 10**6, "")))
        synchronizer.poll()
    return sets


def stream(name, stamps, delay=0):
    return [(stamp + delay, name, stamp) for stamp in stamps]


def pairs(sets):
    return [(image, scan) for _, image, scan in sets]


@given(st.integers(0, 250), st.integers(0, 250))
def test_every_frame_is_complete_and_prompt_whichever_input_is_late(scan_delay, image_delay):
    stamps = range(0, 2000, 100)
    sets = replay(stream("image", stamps, image_delay) + stream("scan", stamps, scan_delay), 2400)
    assert sets == [(stamp + max(scan_delay, image_delay), stamp, stamp) for stamp in stamps]


@given(st.sampled_from([16, 33, 50, 66]), st.integers(0, 99), st.integers(0, 150), st.integers(0, 150))
def test_a_fast_camera_gives_one_frame_a_scan_with_the_nearest_image(period, phase, scan_delay, image_delay):
    images, scans = range(0, 2100, period), range(phase, 2000, 100)
    sets = replay(stream("image", images, image_delay) + stream("scan", scans, scan_delay), 2300)
    paired = [(image, scan) for image, scan in pairs(sets) if scan is not None]
    assert [scan for _, scan in paired] == list(scans)
    assert all(abs(image - scan) == min(abs(one - scan) for one in images) for image, scan in paired)
    assert all(not scans[0] - 60 <= image <= scans[-1] + 60 for image, scan in pairs(sets) if scan is None)


@given(st.integers(0, 49), st.integers(0, 150), st.integers(0, 150))
def test_a_fast_lidar_gives_each_image_its_nearest_scan(phase, scan_delay, image_delay):
    images, scans = range(100, 2000, 100), range(phase, 1950, 50)
    sets = pairs(replay(stream("image", images, image_delay) + stream("scan", scans, scan_delay), 2200))
    assert [image for image, _ in sets] == list(images)
    assert all(abs(image - scan) <= 25 for image, scan in sets)


@given(st.sets(st.integers(2, 28), max_size=6), st.integers(0, 120), st.integers(0, 120), st.integers(-30, 30))
def test_the_frames_do_not_depend_on_when_messages_arrive(lost, scan_delay, image_delay, offset):
    images = [100 * index for index in range(30) if index not in lost or index % 4]
    scans = [100 * index + offset for index in range(30) if index not in lost or index % 4 != 1]
    prompt = replay(stream("image", images) + stream("scan", scans), 3500, deadline=1.2)
    late = replay(stream("image", images, image_delay) + stream("scan", scans, scan_delay), 3500)
    assert pairs(late) == pairs(prompt)
    assert [scan for _, scan in pairs(late) if scan is not None] == scans


@given(st.sampled_from([10, 33, 100]))
def test_a_stopped_sensor_is_waited_for_once_and_taken_back(period):
    scans = [*range(0, 1000, 100), *range(2000, 3000, 100)]
    sets = replay(stream("image", range(0, 3000, period)) + stream("scan", scans, 20), 3000)
    times = [time for time, _, _ in sets]
    assert max(b - a for a, b in pairwise(times)) < 400
    assert all(time == image for time, image, _ in sets if 1400 < time < 2000)
    assert all(scan is not None for time, _, scan in sets if time > 2200)


def test_scans_go_on_alone_while_the_camera_is_silent():
    images, scans = [*range(0, 1000, 100), *range(2000, 3000, 100)], range(0, 3000, 100)
    sets = replay(stream("image", images) + stream("scan", scans, 20), 3000)
    assert pairs(sets) == [(stamp if stamp in images else None, stamp) for stamp in scans]
    assert max(later[0] - earlier[0] for earlier, later in pairwise(sets)) < 400


@given(st.sampled_from([-37_000, 37_000]))
def test_a_lidar_on_its_own_clock_makes_no_frames_of_its_own(offset):
    stamps = range(0, 3000, 100)
    sets = replay(stream("image", stamps) + [(at + 9, "scan", at + offset) for at in stamps], 3000)
    assert pairs(sets) == [(stamp, None) for stamp in stamps]


def test_one_that_insists_loses_no_partner_after_a_silence():
    sets = replay(
        stream("image", range(0, 3000, 100)) + stream("scan", [0, 2500], 30), 3000, Synchronizer, insists=True
    )
    assert [(image, scan) for image, scan in pairs(sets) if scan is not None] == [(0, 0), (2500, 2500)]


@given(st.integers(1, 25), st.integers(0, 90), st.integers(0, 90))
def test_a_looping_bag_loses_no_frame(length, scan_delay, image_delay):
    times = range(0, 6000, 100)
    events = [
        (at + delay, name, at % (100 * length))
        for name, delay in (("image", image_delay), ("scan", scan_delay))
        for at in times
    ]
    assert pairs(replay(events, 6100)) == [(at % (100 * length),) * 2 for at in times]


def test_one_wild_stamp_costs_no_later_frame():
    stamps = range(0, 3000, 100)
    sets = replay([*stream("image", stamps), *stream("scan", stamps, 20), (550, "scan", 999_000)], 3000)
    assert pairs(sets)[7:] == [(stamp, stamp) for stamp in stamps[7:]]


def test_a_partner_that_is_not_due_is_not_waited_for_in_that_frame_alone():
    events = stream("image", [0, 100]) + stream("scan", [100], 50)
    sets = replay(events, 300, Synchronizer, due=lambda anchor, _: ["points"] * bool(stamp_of(anchor)))
    assert sets == [(0, 0, None), (150, 100, 100)]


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


def test_an_image_waits_for_the_first_camera_info_and_for_no_later_one():
    images, infos, sets = Source(), Source(), []
    synchronizer = Synchronizer(Stream(images), {"info": InfoStream(infos)}, lambda *one: sets.append(one), 9)
    counts = []
    for source, stamp in ((images, 1), (infos, 1), (images, 2)):
        source.signalMessage(SimpleNamespace(header=header_at(stamp * 10**8, "")))
        synchronizer.poll()
        counts.append(len(sets))
    assert counts == [0, 1, 2]
