"""What `radiofix doctor` adds to a site's health: whether its own connections work."""
