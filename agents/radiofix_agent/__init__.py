"""Scanners, the agent that publishes their scans, and bridges from other receivers."""

VERSION = "0.1.0"
