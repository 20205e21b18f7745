"""From one image to an estimate of depth."""
