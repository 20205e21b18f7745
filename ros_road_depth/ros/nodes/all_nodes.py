"""Every node that the sensors need, in one process."""

from rclpy.node import Node

from ros_road_depth.ros.nodes.depth_fusion import DepthFusionNode
from ros_road_depth.ros.nodes.frame_sync import FrameSync
from ros_road_depth.ros.nodes.lidar_depth import LidarDepthNode
from ros_road_depth.ros.nodes.mono_depth import MonoDepthNode
from ros_road_depth.ros.nodes.road_fusion import RoadFusionNode
from ros_road_depth.ros.nodes.stereo_depth import StereoDepthNode
from ros_road_depth.ros.spin import spin_all
from ros_road_depth.ros.topology import nodes_for

_CLASSES = {
    "lidar_depth": LidarDepthNode,
    "stereo_depth": StereoDepthNode,
    "mono_depth": MonoDepthNode,
    "depth_fusion": DepthFusionNode,
    "road_fusion": RoadFusionNode,
}


def _make_nodes() -> list[Node]:
    first = FrameSync()
    return [first, *(_CLASSES[name]() for name in nodes_for(first.sensors)[1:])]


def main() -> int:
    return spin_all(_make_nodes)


if __name__ == "__main__":
    raise SystemExit(main())
