"""Stands in for sensor_msgs_py where ROS is not installed."""
