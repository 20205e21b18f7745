"""Cameras, calibration, the ground surface and surface normals."""
