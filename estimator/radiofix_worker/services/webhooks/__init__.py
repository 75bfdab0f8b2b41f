"""Delivering what waits for a site's webhooks."""
