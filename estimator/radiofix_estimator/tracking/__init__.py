"""Tracking: from a device's successive scans to steady positions, floors, rooms and zones."""

from radiofix_estimator.tracking.parameters import default_parameters
from radiofix_estimator.tracking.smoothing import smooth_history
from radiofix_estimator.tracking.track import track_places
from radiofix_estimator.tracking.trackers import make_tracker

__all__ = ["default_parameters", "make_tracker", "smooth_history", "track_places"]
