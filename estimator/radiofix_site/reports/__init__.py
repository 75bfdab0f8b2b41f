"""Exports, playback and usage, from history."""
