"""Long trials of the live nodes, which print figures: python test/trials.py NAME"""

import itertools
import resource
import signal
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
import psutil
from probe import UNHURRIED, Probe, hung_viewer, launched, pipeline_for
from scenes import SMALL, configured, road_depth, texture, write_benchmark_folder

from ros_road_depth.geometry.calibration import LIDAR_FRAME, Calibration, save_calibration
from ros_road_depth.geometry.transforms import rigid
from ros_road_depth.messages.frames import input_messages
from ros_road_depth.messages.headers import payload
from ros_road_depth.messages.images import decode_plane
from ros_road_depth.messages.outputs import OUTPUTS
from ros_road_depth.messages.poses import static_transform, transform_message
from ros_road_depth.messages.topics import INPUTS
from ros_road_depth.pipeline import Pipeline
from ros_road_depth.recordings.bag_writer import new_bag
from ros_road_depth.recordings.recording import PERIOD, START
from ros_road_depth.recordings.simulation.drive import SimulatedDrive
from ros_road_depth.recordings.simulation.world import World
from ros_road_depth.recordings.sources import open_recording
from ros_road_depth.ros.environment import go_private
from ros_road_depth.ros.processes import running_nodes
from ros_road_depth.ros.spin import ros_session
from ros_road_depth.settings import SENSORS
from ros_road_depth.stereo.stage import StereoStage
from ros_road_depth.tools.evaluation.measures import stereo_counts
from ros_road_depth.tools.live.trial import run_trial
from ros_road_depth.tools.methods import methods_of

DRIVE = SimulatedDrive(frames=4, camera=SMALL)
AS_SHIPPED = {name: value for name, value, _ in configured().entries() if name in UNHURRIED}
COMMAND = [sys.executable, "-m", "ros_road_depth"]


@contextmanager
def live(outputs, single_process=False):
    go_private()
    with (
        ros_session([]),
        TemporaryDirectory() as folder,
        Probe(outputs) as probe,
        pipeline_for(probe, DRIVE.frame(0), Path(folder), single_process=single_process, **AS_SHIPPED) as nodes,
    ):
        yield probe, nodes


def megabytes(nodes):
    return sum(psutil.Process(node.pid).memory_full_info().uss for node in nodes.values()) / 1e6


def soak(minutes="30"):
    frames, readings, masks = [entry.load() for entry in DRIVE], [], 0
    with live(["road/mask", "road/grid", "road/obstacles", "fused/points"]) as (probe, nodes):
        for _ in range(int(minutes)):
            for index in range(600):
                stamp = probe.send(frames[index % 4], stamp=(index + 10) * 10**8)
                probe.spin(lambda: False, 0.1)
                masks += "road/mask" in probe.received.pop(stamp - 5 * 10**8, {})
            nodes.check()
            probe.received.clear()
            readings.append(megabytes(nodes))
    print(
        f"no node died; {masks} masks; {readings[0]:.0f} MB after a minute, then {readings[-1] / readings[0] - 1:+.1%}"
    )


def faults(*chosen):
    frames, sensors, arrivals, done = [entry.load() for entry in DRIVE], ["lidar", "stereo"], [], threading.Event()
    with live(["road/mask"]) as (probe, nodes):
        probe.node.create_subscription(
            OUTPUTS["road/status"],
            "road/status",
            lambda m: arrivals.append((time.monotonic(), m.status[0].message)),
            10,
        )

        def drive():
            for index in itertools.takewhile(lambda _: not done.wait(0.097), itertools.count(10)):
                probe.send(frames[index % 4].only(sensors), stamp=index * PERIOD)

        def recovered():
            nodes.restart_crashed()
            return [state for _, state in arrivals[-5:]] == ["full"] * 5

        threading.Thread(target=drive, daemon=True).start()
        for fault in chosen or ("lidar", "stereo", "lidar_depth", "stereo_depth"):
            gaps = []
            for _ in range(20):
                assert probe.spin(recovered)
                del arrivals[:-1]
                probe.received.clear()
                nodes[fault].send_signal(signal.SIGKILL) if fault in nodes else sensors.remove(fault)
                probe.spin(lambda: False, 0.9)
                count = len(arrivals)
                assert probe.spin(lambda count=count: len(arrivals) > count)
                gaps.append(np.diff([at for at, _ in arrivals]).max())
                nodes.restart_crashed() if fault in nodes else sensors.append(fault)
            print(
                f"{fault} lost 20 times: longest gap {max(gaps):.2f} s; recovered: {probe.spin(recovered)}",
                flush=True,
            )
        done.set()


def viewer():
    frame = SimulatedDrive().frame(0)
    with live(["road/mask", "road/grid"]) as (probe, _), hung_viewer(probe):
        delays = []
        for _ in range(200):
            sent, stamp = time.monotonic(), probe.send(frame)
            probe.spin(lambda stamp=stamp: len(probe.received[stamp]) == 2, 5)
            delays.append(time.monotonic() - sent)
            probe.spin(lambda: False, sent + 0.1 - time.monotonic())
    print(f"mask and grid after {1000 * np.median(delays):.0f} ms, and at most {1000 * max(delays):.0f} ms")


def start(single_process=""):
    frame = SimulatedDrive().frame(0)
    go_private()
    with ros_session([]), TemporaryDirectory() as folder, Probe([]) as probe:
        subscription, launched = probe.listen("road/mask"), time.monotonic()
        save_calibration(Calibration(frame.lidar_to_camera), rig := Path(folder, "rig.yaml"))
        with running_nodes(
            SENSORS, probe.namespace, probe.topics, {"calibration": str(rig)}, None, bool(single_process)
        ) as nodes:
            while not any(probe.received.values()):
                probe.send(frame)
                probe.spin(lambda: any(probe.received.values()), 0.1)
            print(f"first mask after {time.monotonic() - launched:.1f} s")
            probe.node.destroy_subscription(subscription)
            probe.spin(lambda: False, 2)
            watched = [psutil.Process(node.pid) for node in nodes.values()]
            for process in watched:
                process.cpu_percent()
            for _ in range(200):
                probe.send(frame)
                probe.spin(lambda: False, 0.1)
            print(f"{sum(process.cpu_percent() for process in watched):.1f} % of a core with no subscriber")


def fenced(frame, random):
    """The pair behind a near fence of random period and slant, which recedes a little; and the fence's disparity."""
    nearest, receding = random.uniform(70, 170), random.uniform(-0.05, 0.05)
    period, slant = random.uniform(12, 60), random.uniform(-1, 1)
    stripes = np.sin(2 * np.pi * (np.arange(400) + slant * np.arange(200)[:, None]) / period)[..., None]
    fence = 115 + 70 * np.tanh(3 * stripes) + 0.1 * texture(200, 400, random.integers(999))
    pair, truth = [frame.left.copy(), frame.right.copy()], np.full(frame.camera.shape, np.nan, np.float32)
    for image, (scale, column) in zip(pair, [(1, 500), (1 - receding, 500 - nearest)], strict=True):
        noisy = (fence + random.normal(0, 3, fence.shape)).astype(np.uint8)
        place = np.array([[scale, 0, column], [0, 1, 120]], float)
        cv2.warpAffine(noisy, place, frame.camera.size, image, borderMode=cv2.BORDER_TRANSPARENT)
    truth[120:320, 500:900] = nearest + receding * np.arange(400)
    return *pair, truth


def repetition(*models):
    """D1 on near fences. `models` are further GA-Nets to score."""
    methods = methods_of("stereo", configured())
    methods |= {model: configured(stereo__backend="ganet", stereo__model=model) for model in models}
    frame = SimulatedDrive().frame(0)
    for name, settings in methods.items():
        matcher, random, counts = StereoStage(settings).matcher, np.random.default_rng(0), 0
        for _ in range(40):
            left, right, truth = fenced(frame, random)
            counts += stereo_counts(matcher(left, right, 184).pixels, truth)
        print(f"{name}: D1 {100 * counts[0] / counts[2]:.1f} %", flush=True)


def malform(message, random):
    name = random.choice([name for name in message.get_fields_and_field_types() if name != "header"])
    value = getattr(message, name)
    if isinstance(value, str):
        setattr(message, name, random.choice(["", "mono16", "32FC1", "yuv422", "bayer_rggb8", "nonsense"]).item())
    elif isinstance(value, bool) or name == "is_bigendian":
        setattr(message, name, type(value)(not value))
    elif isinstance(value, int):
        setattr(message, name, int(random.choice([0, 1, value + 1, value // 2, 2**32 - 1])))
    elif isinstance(value, np.ndarray):
        value[random.integers(len(value))] = random.choice([0, -1, np.nan, np.inf, 1e30, 1e-30])
    elif name == "data":
        noise = payload(random.integers(0, 256, len(value), np.uint8))
        message.data = noise[: random.choice([0, len(value) // 2, len(value)])]
    elif name == "fields":
        setattr(
            value[random.integers(len(value))], random.choice(["offset", "datatype", "count"]), int(random.integers(20))
        )
    elif name == "roi":
        value.x_offset, value.width = random.integers(0, 2000, 2).tolist()
    else:
        message.header.frame_id = "elsewhere"


def malformed():
    tiny, random, frame = (
        replace(DRIVE, camera=SMALL.resized(160, 64), beams=16).frame(0),
        np.random.default_rng(0),
        DRIVE.frame(0),
    )
    expected, internal = Pipeline()(frame).road.mask, set()

    def spoil(messages):
        for name in random.choice(list(messages), 2, replace=False):
            malform(messages[name], random)

    with live(["road/mask", "road/grid", "fused/points", "mono/depth"]) as (probe, nodes):
        for count in range(5000):
            probe.send(tiny, spoil)
            probe.spin(lambda: False, 0.012)
            internal |= {status.message for status in probe.statuses.values() if "internal" in status.message}
            if count % 500 == 499:
                nodes.check()
                probe.received.clear()
                probe.connect()
                assert np.array_equal(
                    decode_plane(probe.ask(frame, topics=["road/mask"])["road/mask"], "mono8"), expected
                )
    print(f"10000 malformed; no node died; 10 good frames between were right; internal errors: {internal or 0}")


def measured(*arguments, memory=None):
    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (memory, memory))

    start, peak = time.monotonic(), 0
    with psutil.Popen(
        [*COMMAND, *map(str, arguments)],
        stderr=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        text=True,
        preexec_fn=cap if memory else None,
    ) as process:
        while process.poll() is None and time.monotonic() < start + 300:
            peak = max(peak, process.memory_info().rss)
            time.sleep(0.02)
        process.poll() is None and process.kill()
        said = process.stderr.read().strip().rpartition("\n")[2]
    return f"{time.monotonic() - start:.1f} s, {peak / 1e6:.0f} MB" + f": {said}" * bool(process.returncode)


def load():
    for rate in (1, 10):
        figures = run_trial(SimulatedDrive(frames=60, speed=2), ["lidar", "stereo"], {}, 2 * rate, {}, rate)
        print(f"{rate} times the rate:", {name: round(value) for name, value in figures.items()}, flush=True)
    with TemporaryDirectory() as scratch:
        for count in (10, 100):
            folder = write_benchmark_folder(Path(scratch, f"{count}"), replace(DRIVE, frames=count, speed=1))
            measured("convert", folder, f"{folder}.mcap")
            print(f"a bag of {count} frames:", measured("run", f"{folder}.mcap", "--out", folder / "out"), flush=True)
    pipeline, frame = Pipeline(), SimulatedDrive().frame(0)
    many = replace(frame, scan=replace(frame.scan, points=np.tile(frame.scan.points, (10, 1))))
    large = SimulatedDrive(camera=frame.camera.resized(3928, 1186)).frame(0)
    for name, one in {"KITTI's size": frame, "10 times the points": many, "10 times the pixels": large}.items():
        print(f"{name}: {min(sum(pipeline(one).milliseconds.values()) for _ in range(4)):.0f} ms")


def limits():
    for name in ("image_2/000000.png", "velodyne/000000.bin"):
        with TemporaryDirectory() as scratch:
            folder = write_benchmark_folder(Path(scratch), replace(DRIVE, frames=1))
            if name.endswith("png"):
                cv2.imwrite(str(folder / name), np.zeros((30_000, 30_000), np.uint8))
            else:
                with (folder / name).open("r+b") as file:
                    file.truncate(16 * 10**9)
            print(name, measured("run", folder, "--out", folder / "out", memory=2 * 2**30))


def replayed(bag, frames, topic, **arguments):
    """The messages on `topic` from `ros2 launch … bag:=`, at the default settings."""
    with (
        Probe([topic], inputs=()) as probe,
        launched({}, namespace=probe.namespace, bag=bag, use_sim_time="true", **arguments),
    ):
        probe.spin(lambda: probe.received, 300)
        probe.spin(lambda: len(probe.received) == frames, frames / 10 + 3)
    return [got[topic] for got in probe.received.values()]


def replay(drive, runs="10"):
    """Needs a ROS install, and a KITTI drive."""
    go_private()
    with ros_session([]), TemporaryDirectory() as scratch:
        road_depth("convert", drive, bag := Path(scratch, "bag"))
        frames = len(open_recording(drive))
        for single in ("false", "true"):
            masks = [len(replayed(bag, frames, "road/mask", single_process=single)) for _ in range(int(runs))]
            print(f"single_process:={single}: masks of {frames}: {masks}", flush=True)


def tf():
    """Needs a ROS install. 60 frames, with the pose only on /tf."""
    go_private()
    drive = SimulatedDrive(frames=60, speed=2, world=World(((0.0, 0.0),), World().boxes))
    frames, first = (
        [replace(entry.load(), motion=None) for entry in drive],
        drive.camera_to_world(0) @ drive.lidar_to_camera,
    )
    with ros_session([]), TemporaryDirectory() as scratch:
        for hertz, late in ((50, 0), (10, 0), (50, 100), (10, 100)):
            records = [(one.stamp, *item) for one in frames for item in input_messages(one, Calibration()).items()]
            for stamp in range(START - PERIOD * 7 // 10, START + 61 * PERIOD, 10**9 // hertz):
                pose = rigid(translation=(drive.speed * (stamp - START) / 1e9, 0, 0)) @ first
                records.append((stamp + late * 10**6, "tf", transform_message(pose, LIDAR_FRAME, "odom", stamp)))
            with new_bag(path := Path(scratch, f"{hertz}-{late}.mcap")) as bag:
                bag.write_static([static_transform(Calibration(drive.lidar_to_camera), 0)], START - PERIOD)
                for written, name, message in sorted(records, key=lambda record: record[0]):
                    bag.write_moving(message, written) if name == "tf" else bag.write(INPUTS[name], message, written)
            for single in ("false", "true"):
                grids = replayed(path, 60, "road/grid", single_process=single, **{"grid.frame": "odom"})
                count = sum(0 in grid.data and grid.header.frame_id == "odom" for grid in grids)
                print(f"TF at {hertz} Hz, {late} ms late, single_process:={single}: {count} grids of 60", flush=True)


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
