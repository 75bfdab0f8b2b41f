"""Work that a timer triggers, not a frame: deadlines, reloads and trimming."""
