"""A simulated drive with exact truth, ray-cast for both cameras and the LiDAR."""
