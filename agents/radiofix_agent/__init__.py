"""Scanners, the agent that publishes their scans, and bridges from other receivers."""
