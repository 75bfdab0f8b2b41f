"""Collecting scans at known places, and keeping each until it is safe."""
