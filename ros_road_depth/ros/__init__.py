"""The nodes, and what only a running node needs."""

import ros_road_depth.messages  # noqa: F401  (puts the standalone stand-ins on the path)
