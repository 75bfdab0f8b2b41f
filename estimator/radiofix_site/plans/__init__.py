"""A site's floors, rooms and plans."""
