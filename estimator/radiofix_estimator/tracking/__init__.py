"""Tracks: from a device's scans, one after another, to steady positions, rooms and zones."""

from radiofix_estimator.tracking.smoothing import smooth_history
from radiofix_estimator.tracking.track import track_places
from radiofix_estimator.tracking.trackers import make_tracker

__all__ = ["make_tracker", "smooth_history", "track_places"]
