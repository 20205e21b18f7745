"""One module a node. Each runs with `python -m`, or under its name with `ros2 run`."""
