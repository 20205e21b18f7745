"""Judging each sensor by what it measured, and a frame by its sensors."""
