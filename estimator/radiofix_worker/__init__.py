"""The service that turns scans into locations and events."""

from radiofix_worker.worker import Worker

__all__ = ["Worker"]
