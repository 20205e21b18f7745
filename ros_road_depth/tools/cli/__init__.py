"""The road-depth command."""
