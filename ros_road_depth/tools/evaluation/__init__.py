"""Accuracy measures and benchmarks."""
