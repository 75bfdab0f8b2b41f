"""A site's key-value tables, a file for each role."""
