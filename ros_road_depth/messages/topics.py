"""The names of the input topics. Imports no ROS, for the launch file and --help."""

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
