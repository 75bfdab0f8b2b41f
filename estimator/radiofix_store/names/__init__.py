"""Stable ids, and the names that they are shown under. See docs/internals/developing.md."""
