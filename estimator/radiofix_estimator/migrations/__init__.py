"""Converts released formats to the current ones as they are read: a module for each format."""
