"""Every method on the same frames, as one HTML page."""
