"""Checks of an install, a recording or a live rig."""
