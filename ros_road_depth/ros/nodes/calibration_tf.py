"""Publishes a calibration file's LiDAR-to-camera transform on /tf_static."""

from pathlib import Path

from rclpy.node import Node

from ros_road_depth.messages.poses import static_transform
from ros_road_depth.messages.topics import NAMESPACE
from ros_road_depth.recordings.sources import open_calibration
from ros_road_depth.ros.parameters import declare_text
from ros_road_depth.ros.spin import spin
from ros_road_depth.ros.tf import broadcast


class CalibrationTf(Node):
    def __init__(self) -> None:
        super().__init__("calibration_tf", namespace=NAMESPACE)
        calibration = open_calibration(Path(declare_text(self, "calibration", "", "A calibration file.")).expanduser())
        broadcast(self, static_transform(calibration, self.get_clock().now().nanoseconds))


def main() -> int:
    return spin(CalibrationTf)


if __name__ == "__main__":
    raise SystemExit(main())
