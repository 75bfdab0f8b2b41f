"""Measured distances to anchors: their map, and a posterior. See docs/internals/ranges.md."""
