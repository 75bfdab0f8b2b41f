"""One batch from end to end: read, locate, commit, publish."""
