"""Refining the LiDAR-to-camera transform from a drive, with no target."""
