"""From each sensor's depth to one depth with a confidence."""
