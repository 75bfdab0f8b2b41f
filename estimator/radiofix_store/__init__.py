"""What a site keeps, on Redis or SQLite."""
