"""The names of the input topics and of our own TF frame. Imports no ROS, for the launch file and --help."""

NAMESPACE = "road_depth"
INPUTS = {
    "left_image": "/left/image_rect",
    "left_info": "/left/camera_info",
    "right_image": "/right/image_rect",
    "right_info": "/right/camera_info",
    "points": "/velodyne_points",
    "odom": "/odom",
    "depth": "/left/depth_registered",
}
# The inputs that are not the left camera's or odometry.
SENSOR_OF = {"points": "lidar", "right_image": "stereo", "right_info": "stereo", "depth": "stereo"}


def viewpoint_of(namespace: str) -> str:
    """The name of the TF frame that RViz looks from."""
    return "_".join([*filter(None, namespace.split("/")), "view"])
