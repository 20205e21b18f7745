"""Plumbing that every stage shares: arrays, kernels, inference and files."""
