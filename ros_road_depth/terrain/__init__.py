"""The ground all round the vehicle, and what stands on it. Places are in the level frame: x ahead, y left, z up."""
