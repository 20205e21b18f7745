"""Sources of frames: KITTI folders, bags and the simulated drive."""
