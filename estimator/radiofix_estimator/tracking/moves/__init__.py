"""Tracking of devices that say how far they have moved. See docs/internals/moves.md."""
