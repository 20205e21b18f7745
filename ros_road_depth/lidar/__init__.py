"""From a scan to dense depth in the left camera."""
