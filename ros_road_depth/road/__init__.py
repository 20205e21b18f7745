"""From colour and depth to the road, the grid and the obstacles."""
