"""Keeps a model's repairs when its survey has grown and is fitted again.

The new fit is made in the survey's own terms, to which later scans are first translated.
"""

from dataclasses import replace

import numpy as np

from radiofix_estimator.core import Scans
from radiofix_estimator.core.layout import Layout
from radiofix_estimator.model import Model
from radiofix_estimator.model.repairs import NOBODY, Repairs
from radiofix_estimator.relearning.changes import repairs_of
from radiofix_estimator.relearning.new_maps import without_unused_maps


class Refit:
    """For a repaired model, and a survey that holds some of its scans."""

    def __init__(self, active: Model) -> None:
        self._active = active
        today = {
            now: first
            for now, first in zip(active.transmitters, active.surveyed, strict=False)
            if now
        }
        self._names = active.repairs.former | today
        # One that has left its map is another transmitter now, to be mapped apart from its past.
        self._moved = {name: f"{name} (moved)" for name in active.surveyed if name not in today}

    def survey(self, survey: Scans) -> Scans:
        """With the scans that the model has not learnt from as they would have read before."""
        active = self._active
        moved = {one.transmitter for one in repairs_of(active) if one.what == "moved"}
        names = {name: other for name, other in self._moved.items() if name in moved} | self._names
        readings = [survey.readings(row) for row in range(len(survey))]
        for row in np.flatnonzero(~active.provenance.includes(survey)):
            readings[row] = {
                names.get(name, name): rssi - active.repairs.gain.get(name, 0) * (name in names)
                for name, rssi in readings[row].items()
            }
        new = Scans.from_readings(readings)
        parts = {
            part: getattr(new, part) for part in ("transmitters", "starts", "columns", "levels")
        }
        return replace(survey, **parts)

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
        )
        standing = [
            one._asdict()
            for one in repairs_of(active)
            if one.transmitter in kept or (one.what == "moved" and one.transmitter not in names)
        ]
        summary = model.summary | {"repairs": standing}
        return replace(model, transmitters=names, repairs=repairs, summary=summary)
