"""Cleans a survey's labels: finds position outliers, and fills in rooms left off some rows."""

from dataclasses import replace

import numpy as np

from radiofix_estimator.core import Bools, Places, Scans
from radiofix_estimator.core.arrays import group_medians

_MAX_RANGE = 500.0  # metres, beyond which no indoor transmitter is heard
_RANGE_FACTOR = 20  # times the survey's median distance, for radios with a longer range
_MAX_OUTLIERS = 0.2  # of the scans; more are a second site that uses the same ids


def misplaced(survey: Scans) -> Bools:
    """Scans labelled far out of range of most transmitters that they heard, such as at 0, 0."""
    mapped = survey.keep(survey.has_xy[survey.rows])
    if not len(mapped.levels):
        return np.zeros(len(survey), np.bool_)
    xy = mapped.xy[mapped.rows]
    middle = np.column_stack([group_medians(axis, mapped.columns) for axis in xy.T])
    distance = np.linalg.norm(xy - middle[mapped.columns], axis=1)
    far = distance > max(_MAX_RANGE, _RANGE_FACTOR * float(np.median(distance)))
    outlier = np.bincount(mapped.rows, far, len(survey)) > survey.counts / 2
    return np.asarray(outlier & (outlier.mean() <= _MAX_OUTLIERS))


def with_rooms_filled(survey: Scans) -> Scans:
    """A scan with no room takes that of another scan at the very same point."""
    _, point = Places.named(survey.xy, survey.floor, np.full(len(survey), "", object)).distinct()
    named = survey.has_xy & (survey.room != "")
    rooms = np.full(len(survey), "", object)
    np.maximum.at(rooms, point[named], survey.room[named])
    return replace(survey, room=np.where(survey.room == "", rooms[point], survey.room))
