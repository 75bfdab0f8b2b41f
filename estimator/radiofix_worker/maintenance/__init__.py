"""Batch that is due by the clock, and not for a frame."""
