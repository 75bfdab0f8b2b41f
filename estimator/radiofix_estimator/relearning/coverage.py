"""Where so many of the survey's transmitters are gone that only a fresh survey will do."""

import numpy as np

from radiofix_estimator.core import Places
from radiofix_estimator.model import Model
from radiofix_estimator.relearning.prediction import predict

_MIN_LEFT = 0.4  # of the readings that a place had; with a third left, errors are 1.3 to 3 times
_AREA = 20.0  # metres, the side of a part of a floor that is named in place of a room
_AT_ONCE = 256  # places


def surveyed_places(model: Model) -> Places:
    """Its surveyed spots or, if it has no coordinates, its rooms."""
    spots = model.provenance
    if len(spots.xy):
        return Places.named(spots.xy, np.array(spots.floor, object), np.array(spots.room, object))
    floor, room = np.array(model.rooms if len(spots.digests) else (), object).reshape(-1, 2).T
    return Places.named(np.full((len(room), 2), np.nan), floor, room)


def needing_survey(model: Model) -> list[str]:
    """Rooms, or parts of floors, that have lost most of their maps. The worst come first.

    Learnt maps do not count: they are no better than the fixes that they were made at.
    """
    places, count = surveyed_places(model), len(model.surveyed)
    if not model.absent or not len(places):
        return []
    in_use = np.array([name not in model.absent for name in model.transmitters[:count]])
    parts = (
        predict(model, places[at : at + _AT_ONCE]).detection_probability[:, :count]
        for at in range(0, len(places), _AT_ONCE)
    )
    left, total = np.concatenate([part @ np.c_[in_use, np.ones(count)] for part in parts]).T
    squares = np.where((places.room_names == "")[:, None], places.xy // _AREA, 0)
    _, area = np.unique(np.column_stack([places.room, squares]), axis=0, return_inverse=True)
    fraction = np.bincount(area, left) / (np.bincount(area, total) + 1e-9)
    return [
        f"{_named(places[area == one])}, where {1 - fraction[one]:.0%} of the readings are gone"
        for one in np.argsort(fraction, kind="stable")
        if fraction[one] < _MIN_LEFT
    ]


def _named(places: Places) -> str:
    floor, room = places.rooms[places.room[0]]
    name = room or "around ({:.0f}, {:.0f})".format(*places.xy.mean(axis=0))
    return f"{name} on floor {floor}" if floor else name
