"""Turns what other projects' receivers and phones' apps send into radiofix's frames."""
