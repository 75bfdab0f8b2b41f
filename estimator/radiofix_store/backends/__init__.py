"""Redis and SQLite, behind the interfaces in `base`."""
