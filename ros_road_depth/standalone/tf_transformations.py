"""Stands in for tf_transformations where ROS is not installed."""

from typing import Any

import numpy as np
from transforms3d.quaternions import mat2quat


def quaternion_from_matrix(matrix: Any) -> Any:
    return np.roll(mat2quat(matrix[:3, :3]), -1)
