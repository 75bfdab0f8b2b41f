"""The service that turns scans into locations and events."""
