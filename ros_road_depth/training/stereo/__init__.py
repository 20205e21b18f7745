"""GA-Net (Zhang et al. 2019): its layers, the official architectures, and our compact network."""
