"""The ground seen from above, and the obstacles on it."""
