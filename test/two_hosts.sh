#!/usr/bin/env bash
# As root, with iproute2: sensors and depth nodes on one host, the road node on another, through config/fastdds.xml.
# The hosts are network namespaces joined only to each other. Each has its own /dev/shm, so all data crosses the link.
set -euo pipefail
cd "$(dirname "$0")/.."
a=rd$$a b=rd$$b rig=$(mktemp -d) pids=()
finish() {
  kill -INT "${pids[@]}" 2>/dev/null || true
  wait
  ip netns del $a; ip netns del $b; rm -r "$rig"
}
trap finish EXIT
ip netns add $a; ip netns add $b
ip link add link0 netns $a type veth peer name link0 netns $b
number=1
for host in $a $b; do
  ip -n "$host" address add 192.0.2.$number/24 dev link0
  ip -n "$host" link set lo up; ip -n "$host" link set link0 up
  ip -n "$host" route add 224.0.0.0/4 dev link0
  number=2
done
export ROS_DOMAIN_ID=77 ROS_AUTOMATIC_DISCOVERY_RANGE=SUBNET FASTRTPS_DEFAULT_PROFILES_FILE=$PWD/config/fastdds.xml
on() {
  ip netns exec "$1" unshare --mount bash -c \
    "mount -t tmpfs tmpfs /dev/shm; trap 'kill -INT \$(jobs -p); wait' INT TERM; set -m; $2 wait"
}
node="python -m ros_road_depth.ros.nodes"
python -m ros_road_depth convert simulated "$rig/drive.mcap"
set -m
on $a "$node.frame_sync --ros-args -p calibration:=$rig/drive.mcap & $node.stereo_depth & $node.depth_fusion &
  $node.lidar_depth & python -m ros_road_depth play simulated --loop &" &
pids+=(-$!)
cat > "$rig/viewer.py" <<'PYTHON'
import time
from pathlib import Path

import rclpy
from diagnostic_msgs.msg import DiagnosticArray

rclpy.init()
node, states = rclpy.create_node("viewer"), []
node.create_subscription(DiagnosticArray, "/road_depth/road/status", lambda m: states.append(m.status[0].message), 10)
counter = Path("/sys/class/net/link0/statistics/rx_bytes")
for seconds in (20, 10):
    states.clear()
    received, end = int(counter.read_text()), time.monotonic() + seconds
    while time.monotonic() < end:
        rclpy.spin_once(node, timeout_sec=0.1)
megabits = (int(counter.read_text()) - received) * 8 / 1e7
print(f"{states.count('full') / 10:.1f} full frames a second of {len(states) / 10:.1f}, at {megabits:.0f} Mbit/s")
raise SystemExit(states.count("full") < 10)
PYTHON
ip netns exec $b unshare --mount bash -c "mount -t tmpfs tmpfs /dev/shm
  $node.road_fusion & python $rig/viewer.py; status=\$?; kill \$!; wait; exit \$status"
