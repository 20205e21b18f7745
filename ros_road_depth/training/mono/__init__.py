"""FCRN (Laina et al. 2016): its layers, the official weights, and our compact network."""
