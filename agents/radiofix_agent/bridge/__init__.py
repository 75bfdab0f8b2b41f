"""Turns other projects' receivers into radiofix's."""
