"""Where to survey: places that are in use and were missed, or that have lost their maps."""

import numpy as np

from radiofix_estimator.constants import MIN_RECENT_SCANS, Relearning
from radiofix_estimator.core import Bools, Ints, Places
from radiofix_estimator.model import Model
from radiofix_estimator.relearning.prediction import predict
from radiofix_estimator.relearning.sample import Sample

_MIN_LEFT = 0.4  # of the readings that a place had; with a third left, errors are 1.3 to 3 times
_AREA = 20.0  # metres, the side of a part of a floor that is named in place of a room
_NAMED, _MAX_NAMED = 0.7, 3  # of those scans, whose nearest areas are named; and how many areas
_AT_ONCE = 256  # places


def surveyed_places(model: Model) -> Places:
    """Its surveyed spots or, if it has no coordinates, its rooms."""
    record = model.provenance
    if len(record.xy):
        return record.spots
    floor, room = np.array(model.rooms if len(record.digests) else (), object).reshape(-1, 2).T
    return Places.named(np.full((len(room), 2), np.nan), floor, room)


def unsurveyed(sample: Sample, elsewhere: Bools, rule: Relearning) -> list[str]:
    """Where the scans were made that fit no place of the survey, as far as their fixes tell."""
    weight, fixes = sample.weight * elsewhere, sample.fixes
    area = _areas(fixes)
    shares = np.bincount(area, weight) / sample.weight.sum()
    if shares.sum() < rule.some_elsewhere or elsewhere.sum() < MIN_RECENT_SCANS / 2:
        return []
    order = np.argsort(-shares, kind="stable")
    named = order[np.cumsum(shares[order]) - shares[order] < _NAMED * shares.sum()][:_MAX_NAMED]
    nearest = " or ".join(_named(fixes[elsewhere & (area == one)]) for one in named)
    place = f"a place that was not surveyed, where {shares.sum():.0%} of recent scans were made"
    return [f"{place}: it is beside, above or below {nearest}"]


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
    area = _areas(places)
    fraction = np.bincount(area, left) / (np.bincount(area, total) + 1e-9)
    return [
        f"{_named(places[area == one])}, where {1 - fraction[one]:.0%} of the readings are gone"
        for one in np.argsort(fraction, kind="stable")
        if fraction[one] < _MIN_LEFT
    ]


def _areas(places: Places) -> Ints:
    """A number for each place's room, or else its square of the floor."""
    squares = np.where((places.room_names == "")[:, None], places.xy // _AREA, 0)
    return np.unique(np.column_stack([places.room, squares]), axis=0, return_inverse=True)[1]


def _named(places: Places) -> str:
    floor, room = places.rooms[places.room[0]]
    name = room or "the area around ({:.0f}, {:.0f})".format(*places.xy.mean(axis=0))
    return f"{name} on floor {floor}" if floor else name
