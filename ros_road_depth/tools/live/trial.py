"""The real nodes, fed over topics and measured from outside, in a domain of their own."""

import secrets
import threading
import time
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import psutil
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.qos import qos_profile_sensor_data

from ros_road_depth.errors import InputError
from ros_road_depth.geometry.calibration import save_calibration
from ros_road_depth.messages.headers import stamp_of
from ros_road_depth.messages.outputs import OUTPUTS
from ros_road_depth.messages.topics import INPUTS
from ros_road_depth.recordings.recording import Recording
from ros_road_depth.ros.environment import go_private
from ros_road_depth.ros.processes import NodeProcesses, running_nodes
from ros_road_depth.ros.spin import ros_session
from ros_road_depth.ros.topology import nodes_for
from ros_road_depth.tools.live.player import Player
from ros_road_depth.tools.live.readiness import MATCH_SECONDS, START_SECONDS, Readiness

MASK = "road/mask"


@dataclass
class _Stopwatch:
    sent_at: dict[int, float] = field(default_factory=dict)
    latencies: list[float] = field(default_factory=list)
    frames: int = 0
    last_sent: float = 0.0

    def sent(self, stamp: int) -> None:
        self.sent_at[stamp] = self.last_sent = time.monotonic()
        self.frames += 1

    def received(self, mask: Any) -> None:
        if (sent_at := self.sent_at.pop(stamp_of(mask), None)) is not None:
            self.latencies.append(time.monotonic() - sent_at)


def run_trial(
    recording: Recording,
    sensors: Collection[str],
    parameters: Mapping[str, Any],
    passes: int,
    listeners: Mapping[str, Callable[[Any], None] | None],
    rate: float = 1.0,
    single_process: bool = False,
) -> dict[str, float]:
    """`listeners` hear output topics, by their names within the namespace. With None, a topic is only received."""
    go_private()
    # Should the domain be someone else's after all, the topics are still not theirs.
    namespace = f"road_depth_{secrets.token_hex(4)}"
    topics = {name: f"/{namespace}/input{topic}" for name, topic in INPUTS.items()}
    with ros_session([]), TemporaryDirectory() as scratch:
        node, stopwatch = (
            Node("trial", namespace=namespace, cli_args=["--ros-args", "-r", "/tf_static:=tf_static", "-r", "/tf:=tf"]),
            _Stopwatch(),
        )
        player = Player(node, recording, topics)
        if player.calibration.lidar_to_camera is not None:
            save_calibration(player.calibration, Path(scratch) / "rig.yaml")
            parameters = {**parameters, "calibration": str(Path(scratch) / "rig.yaml")}
        node.create_subscription(OUTPUTS[MASK], MASK, stopwatch.received, 10)
        for topic, listener in listeners.items():
            qos = qos_profile_sensor_data if topic.endswith("compressed") else 10
            node.create_subscription(OUTPUTS[topic], topic, listener or (lambda _: None), qos)
        launched, executor = time.monotonic(), SingleThreadedExecutor()
        executor.add_node(node)
        with running_nodes(sensors, namespace, topics, parameters, None, single_process) as processes:

            def spin() -> None:
                processes.check()
                executor.spin_once(timeout_sec=0.05)

            readiness = Readiness(node, spin, namespace, nodes_for(sensors))
            if not readiness.wait(lambda: not readiness.absent(), START_SECONDS):
                raise InputError(f"the nodes did not start: {', '.join(sorted(readiness.absent()))}")
            ready = time.monotonic()
            readiness.wait(readiness.connected, MATCH_SECONDS)
            readiness.close()
            figures = _measure(executor, processes, stopwatch, lambda: player.play(rate, passes, stopwatch.sent))
    return figures | {"start_seconds": ready - launched}


def _measure(
    executor: SingleThreadedExecutor, processes: NodeProcesses, stopwatch: _Stopwatch, play: Callable[[], None]
) -> dict[str, float]:
    finished = threading.Event()

    def listen() -> None:
        while not finished.is_set():
            executor.spin_once(timeout_sec=0.1)

    watched, listener = [psutil.Process(process.pid) for process in processes.values()], threading.Thread(target=listen)
    cpu, start = _cpu_seconds(watched), time.monotonic()
    listener.start()
    try:
        play()
    finally:
        finished.set()
        listener.join()
    processes.check()
    if not stopwatch.latencies:
        raise InputError("no mask came out: the nodes' log above says why")
    masks, seconds = (
        len(stopwatch.latencies),
        (stopwatch.last_sent - start) * stopwatch.frames / max(stopwatch.frames - 1, 1),
    )
    return {
        "frames": stopwatch.frames,
        "masks": masks,
        "masks_per_second": masks / max(seconds, float(np.mean(stopwatch.latencies))),
        "latency_median_ms": 1000 * float(np.median(stopwatch.latencies)),
        "latency_p95_ms": 1000 * float(np.quantile(stopwatch.latencies, 0.95)),
        "cpu_per_mask_ms": 1000 * (_cpu_seconds(watched) - cpu) / masks,
        "memory_pss_mb": sum(process.memory_full_info().pss for process in watched) / 1e6,
    }


def _cpu_seconds(processes: list[psutil.Process]) -> float:
    return sum(sum(process.cpu_times()[:2]) for process in processes)
