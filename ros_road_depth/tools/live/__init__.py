"""Feeding the real nodes over topics, and watching what comes out."""
