"""The one call of sensor_msgs_py.point_cloud2 that the nodes make."""

from typing import Any

import numpy as np

_TYPES = dict(enumerate(["i1", "u1", "i2", "u2", "i4", "u4", "f4", "f8"], start=1))


def read_points(cloud: Any) -> Any:
    """For clouds in this machine's byte order."""
    layout: Any = {
        "names": [field.name for field in cloud.fields],
        "formats": [_TYPES[field.datatype] for field in cloud.fields],
        "offsets": [field.offset for field in cloud.fields],
        "itemsize": cloud.point_step,
    }
    return np.frombuffer(cloud.data, np.dtype(layout), cloud.width * cloud.height)
