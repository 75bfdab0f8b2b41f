"""Keeps a model's repairs when its survey has grown and is fitted again.

The new fit is made in the survey's own terms, to which later scans are first translated.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from radiofix_estimator.core import Ints, Scans
from radiofix_estimator.core.layout import Layout
from radiofix_estimator.model import Model
from radiofix_estimator.model.provenance import digests_of
from radiofix_estimator.model.repairs import NOBODY, Repairs, Translation
from radiofix_estimator.relearning.changes import repairs_of
from radiofix_estimator.relearning.new_maps import without_unused_maps

MOVED = " (moved)"
"""Ends the survey's name for the new map of an id that has left its first."""


class Refit:
    """Of a repaired model, to the site's survey as it is now."""

    def __init__(self, active: Model, survey: Scans) -> None:
        self._active, repairs = active, active.repairs
        today = dict(zip(active.transmitters, active.surveyed, strict=False))
        # One that has left its map is another transmitter now, to be mapped apart from its past.
        taken = set(active.surveyed)
        self._moved = {
            name: _unused(name, taken)
            for name in (*active.surveyed, *repairs.former)
            if name not in today
        }
        names = {now: first for now, first in today.items() if now not in (first, NOBODY)}
        gain = {name: gain for name, gain in repairs.gain.items() if name in today}
        digests = digests_of(survey)
        latest = np.setdiff1d(digests, seen_digests(active)).tolist(), names | self._moved, gain
        self._translations = tuple(
            one for one in (*repairs.translations, latest) if np.isin(one[0], digests).any()
        )
        self.survey = _translated(survey, digests, self._translations)
        """Each scan as it would have read when the survey began, by the repairs of its own day."""

    def layout(self, layout: Layout) -> Layout:
        """A successor's position is that of the map that it took."""
        former = self._active.repairs.former
        placed = {former.get(name, name): at for name, at in layout.transmitters.items()}
        return replace(layout, transmitters=placed)

    def as_surveyed(self) -> Model:
        """The model before any repair."""
        model, surveyed = self._active, self._active.surveyed
        unused = (NOBODY,) * (len(model.transmitters) - len(surveyed))
        model = replace(model, transmitters=surveyed + unused, repairs=Repairs(surveyed))
        return replace(without_unused_maps(model), repairs=Repairs())

    def repaired(self, model: Model) -> Model:
        """A fit of `survey`, with the repairs of the survey's maps. Learnt maps are left out."""
        active = self._active
        today = {other: name for name, other in self._moved.items()}
        today |= dict(zip(active.surveyed, active.transmitters, strict=False))
        names = tuple(today.get(name, name) for name in model.transmitters)
        kept = set(names) & set(active.transmitters[: len(active.surveyed)])
        repairs = Repairs(
            model.transmitters,
            {name: gain for name, gain in active.repairs.gain.items() if name in kept},
            tuple(name for name in active.repairs.vanished if name in kept),
            active.repairs.former,
            tuple(name for name in active.repairs.declared if name in kept),
            self._translations,
        )
        standing = [
            one._asdict()
            for one in repairs_of(active)
            if one.transmitter in kept or (one.what == "moved" and one.transmitter not in names)
        ]
        summary = model.summary | {"repairs": standing}
        return replace(model, transmitters=names, repairs=repairs, summary=summary)


def seen_digests(model: Model) -> Ints:
    """Of the survey scans that a model was fitted to, as they are stored."""
    translated = (digest for one in model.repairs.translations for digest in one[0])
    return np.array([*model.provenance.digests, *translated], np.int64)


def _unused(name: str, taken: set[str]) -> str:
    return _unused(moved, taken) if (moved := name + MOVED) in taken else moved


def _translated(survey: Scans, digests: Ints, translations: Sequence[Translation]) -> Scans:
    if survey.ranges:
        renamings = [(own, names, dict[str, float]()) for own, names, _ in translations]
        survey = replace(survey, ranges=_translated(survey.ranges, digests, renamings))
    readings = [survey.readings(row) for row in range(len(survey))]
    for own, names, gain in translations:
        for row in np.flatnonzero(np.isin(digests, own)):
            heard = readings[row].items()
            readings[row] = {names.get(one, one): rssi - gain.get(one, 0) for one, rssi in heard}
    new = Scans.from_readings(readings)
    return replace(
        survey,
        transmitters=new.transmitters,
        starts=new.starts,
        columns=new.columns,
        levels=new.levels,
    )
