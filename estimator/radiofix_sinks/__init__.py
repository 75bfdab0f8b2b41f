"""Where a site's updates go next."""
