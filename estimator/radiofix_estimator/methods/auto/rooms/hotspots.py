"""Finds hotspots in a survey of rooms: transmitters that were with the surveyor for a while."""

import numpy as np

from radiofix_estimator.core import Places, Scans
from radiofix_estimator.methods.auto.rooms.fingerprints import sensitivity

_STRONG = 25.0  # dB above the sensitivity, which is more than a wall takes away
_MAX_FAINT = 0.1  # of a hotspot's readings, the fraction that may be weaker
_ALIKE = 0.8  # cosine between two rooms' other readings, from which they must be neighbours


def room_hotspots(survey: Scans) -> list[str]:
    """Transmitters that are strong in one room and silent next door. A fixed one fades first."""
    if survey.has_xy.any() or not len(survey.levels):
        return []
    above, count = np.maximum(survey.levels - sensitivity(survey), 0), len(survey.transmitters)
    faint = np.bincount(survey.columns, above < _STRONG, count)
    suspect = faint < _MAX_FAINT * np.bincount(survey.columns, minlength=count)
    if not 0 < suspect.sum() < count / 2:  # more would be too many to be hotspots
        return []
    room = Places.of(survey).room
    strength = np.zeros((room.max() + 1, count), np.float32)
    np.add.at(strength, (room[survey.rows], survey.columns), above)
    others = strength[:, ~suspect]
    others /= np.maximum(np.linalg.norm(others, axis=1, keepdims=True), 1)
    strength = strength[:, suspect]
    neighbours = others @ others[strength.argmax(axis=0)].T >= _ALIKE
    found = np.flatnonzero(suspect)[(neighbours & (strength == 0)).any(axis=0)]
    return [survey.transmitters[column] for column in found]
