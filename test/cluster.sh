#!/usr/bin/env bash
# As root, with iproute2: a Dask scheduler and two workers on three hosts. One worker is killed midway, and the results
# must be those of a run alone. The hosts are network namespaces joined only to each other. Takes an optional INPUT.
set -euo pipefail
cd "$(dirname "$0")/.."
hub=rd$$hub hosts=(rd$$a rd$$b) work=$(mktemp -d) pids=() scheduler=tcp://192.0.2.1:8786
finish() {
  kill -KILL "${pids[@]}" 2>/dev/null || true
  wait 2>/dev/null
  for host in $hub "${hosts[@]}"; do ip netns del "$host"; done
  rm -r "$work"
}
trap finish EXIT
ip netns add $hub
ip -n $hub link add switch type bridge
ip -n $hub address add 192.0.2.1/24 dev switch
ip -n $hub link set switch up; ip -n $hub link set lo up
ip netns exec $hub python -m dask scheduler --host 192.0.2.1 --no-dashboard 2>"$work/scheduler.log" &
pids+=($!)
for number in 2 3; do
  host=${hosts[number - 2]}
  ip netns add "$host"
  ip link add link0 netns "$host" type veth peer name port$number netns $hub
  ip -n $hub link set port$number master switch up
  ip -n "$host" address add 192.0.2.$number/24 dev link0
  ip -n "$host" link set link0 up; ip -n "$host" link set lo up
  # With no nanny to restart it, a killed worker stays dead, as on a host that has failed.
  ip netns exec "$host" python -m dask worker $scheduler --host 192.0.2.$number --nthreads 1 --no-nanny --no-dashboard \
    2>"$work/$host.log" &
  pids+=($!)
done

mkdir "$work/fleet"
python -m ros_road_depth convert "${1:-simulated}" "$work/drive.mcap"
python -m ros_road_depth run "$work/drive.mcap" --out "$work/alone" --topics all
for name in a b c; do ln "$work/drive.mcap" "$work/fleet/$name.mcap"; done
ip netns exec $hub timeout 600 python -m ros_road_depth run "$work/fleet" --out "$work/out" --topics all --scheduler $scheduler &
run=$!
until journal=$(readlink /proc/"${pids[1]}"/fd/* | grep frames.jsonl) && (($(wc -l <"$journal") >= 5)); do
  kill -0 $run
  sleep 0.05
done
kill -KILL "${pids[1]}"
echo "killed the worker on 192.0.2.2 after $(wc -l <"$journal") frames of $(basename "$(dirname "$journal")")"
wait $run
for name in a b c; do diff -r -x '.*' -x timing.json "$work/alone" "$work/out/$name"; done
echo "all $(find "$work/out" -type f ! -name '.*' ! -name timing.json | wc -l) files are those of a run alone"
