"""The road network, and the weights of the geometric method."""
