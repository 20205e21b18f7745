"""ROS messages to arrays and back, and their pairing into frames."""

import sys
from pathlib import Path

# At the end of the path, so that a ROS install's own packages always win.
sys.path.append(str(Path(__file__).resolve().parents[1] / "standalone"))
