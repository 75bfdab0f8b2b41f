"""A surveyor's slips: coordinates that cannot be right, and a room left off some rows."""

from dataclasses import replace

import numpy as np

from radiofix_estimator.core.arrays import Bools, Floats, Ints
from radiofix_estimator.core.places import Places
from radiofix_estimator.core.scans import Scans

_REACH = 500.0  # metres, beyond which no indoor transmitter is heard
_TIMES_USUAL = 20  # of the survey's usual distance, for radios that do reach further
_MOST_SLIPS = 0.2  # of the scans; more are a second site that uses the same ids


def misplaced(survey: Scans) -> Bools:
    """Scans said to be far out of reach of most of what they heard, such as a stray 0, 0."""
    mapped = survey.keep(survey.has_xy[survey.rows])
    if not len(mapped.levels):
        return np.zeros(len(survey), np.bool_)
    xy = mapped.xy[mapped.rows]
    middle = np.column_stack([_group_median(axis, mapped.columns) for axis in xy.T])
    distance = np.linalg.norm(xy - middle, axis=1)
    far = distance > max(_REACH, _TIMES_USUAL * float(np.median(distance)))
    stray = np.bincount(mapped.rows, far, len(survey)) > survey.counts / 2
    return np.asarray(stray & (stray.mean() <= _MOST_SLIPS))


def with_rooms_filled(survey: Scans) -> Scans:
    """A scan with no room takes that of another scan at the very same point."""
    _, point = Places.named(survey.xy, survey.floor, np.full(len(survey), "", object)).distinct()
    named = survey.has_xy & (survey.room != "")
    rooms = np.full(len(survey), "", object)
    np.maximum.at(rooms, point[named], survey.room[named])
    return replace(survey, room=np.where(survey.room == "", rooms[point], survey.room))


def _group_median(values: Floats, group: Ints) -> Floats:
    """For each value, the middle one of its group."""
    counts = np.bincount(group)
    middle = counts.cumsum() - (counts + 1) // 2
    return np.asarray(values[np.lexsort((values, group))][middle[group]])
