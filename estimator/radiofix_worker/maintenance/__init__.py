"""Work that a timer triggers, not a frame: deadlines and reloads."""
