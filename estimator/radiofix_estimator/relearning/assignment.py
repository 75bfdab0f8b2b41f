"""Which of a model's maps each transmitter id has, and locating scans by that."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from radiofix_estimator.core import Bools, Floats, Ints, Posterior, Scans
from radiofix_estimator.methods.base import batched_posterior
from radiofix_estimator.model import Model
from radiofix_estimator.model.repairs import NOBODY, Repairs

NO_MAP = -1


@dataclass(frozen=True, eq=False)
class Assignment:
    """No two ids have the same map."""

    model: Model  # whose maps these are
    ids: tuple[str, ...]  # all of the model's, and any others
    maps: Ints  # (ids,): a column of the model, or NO_MAP
    gain: Floats  # (ids,) dB above its map
    vanished: Bools  # (ids,): it keeps its map, in case it comes back

    @classmethod
    def of(cls, model: Model, others: Iterable[str] = ()) -> Self:
        """The model's own."""
        column = {name: at for at, name in enumerate(model.transmitters) if name != NOBODY}
        ids = tuple(sorted({*column, *others}))
        return cls(
            model,
            ids,
            np.array([column.get(name, NO_MAP) for name in ids]),
            np.array([model.repairs.gain.get(name, 0.0) for name in ids]),
            np.array([name in model.absent for name in ids]),
        )

    def where(self, taken: Bools, other: "Assignment") -> Self:
        """With the other's choice for the ids that are `taken`."""
        return replace(
            self,
            maps=np.where(taken, other.maps, self.maps),
            gain=np.where(taken, other.gain, self.gain),
            vanished=np.where(taken, other.vanished, self.vanished),
        )

    def without(self, ids: Bools) -> Self:
        """With no map for these."""
        maps = np.where(ids, NO_MAP, self.maps)
        return replace(self, maps=maps, gain=self.gain * ~ids, vanished=self.vanished & ~ids)

    def differs(self, other: "Assignment") -> Bools:
        """The ids that the other gives another map, or that have vanished in only one."""
        return np.asarray((self.maps != other.maps) | (self.vanished != other.vanished))

    def unlike(self, other: "Assignment") -> Bools:
        """Those that it `differs` in, and those that it gives another gain."""
        return np.asarray(self.differs(other) | (self.gain != other.gain))

    def as_given(self) -> Self:
        """With no repair but those that a person declared."""
        maps, declared = self.given, np.isin(self.ids, self.model.repairs.declared)
        maps[np.isin(maps, maps[declared]) & ~declared] = NO_MAP
        return replace(self, maps=maps, gain=0 * self.gain, vanished=np.zeros_like(self.vanished))

    def trades(self, other: "Assignment") -> Ints:
        """A number for each id, shared with the id whose map the other assignment gives it."""
        holder = np.full(len(self.model.transmitters) + 1, -1)
        holder[self.maps] = np.arange(len(self.ids))
        takers = np.flatnonzero((other.maps != NO_MAP) & (holder[other.maps] >= 0))
        links = np.ones(len(takers)), (takers, holder[other.maps[takers]])
        return np.asarray(connected_components(csr_array(links, (len(self.ids),) * 2))[1])

    @property
    def anchors(self) -> Bools:
        """The ids whose map comes from the survey."""
        return np.asarray((self.maps != NO_MAP) & (self.maps < len(self.model.surveyed)))

    @property
    def given(self) -> Ints:
        """For each id, the map that the survey or a person gave it, or NO_MAP."""
        model = self.model
        column = {name: at for at, name in enumerate(model.surveyed)}
        column |= {name: model.transmitters.index(name) for name in model.repairs.declared}
        return np.array([column.get(name, NO_MAP) for name in self.ids])

    def locate(self, scans: Scans, by: Bools) -> tuple[Scans, Posterior, Bools]:
        """By some ids that have a map: the scans over the maps, their posterior, the maps used."""
        names = tuple(map(str, range(len(self.model.transmitters))))
        known = replace(
            scans,
            transmitters=names,
            columns=self.maps[scans.columns],
            levels=scans.levels - self.gain[scans.columns],
        ).keep(by[scans.columns])
        online = np.isin(np.arange(len(names)), self.maps[by & ~self.vanished])
        online &= np.bincount(known.columns, minlength=len(names)) > 0  # else it may have vanished
        offline = {names[column] for column in np.flatnonzero(~online)}
        return known, batched_posterior(self.model.fitted, known, offline), online

    def applied(self) -> Model:
        """The model with this assignment."""
        model, ids = self.model, np.array(self.ids, object)
        mapped = self.maps != NO_MAP
        names = np.full(len(model.transmitters), NOBODY, object)
        names[self.maps[mapped]] = ids[mapped]
        surveyed = set(model.surveyed)
        successors = {
            name: first
            for name, first in zip(names, model.surveyed, strict=False)
            if name != NOBODY and name not in surveyed
        }
        louder = mapped & (self.gain != 0)
        repairs = Repairs(
            model.surveyed,
            dict(zip(ids[louder], self.gain[louder].round(1).tolist(), strict=True)),
            tuple(ids[mapped & self.vanished]),
            model.repairs.former | successors,
            tuple(sorted(set(model.repairs.declared) & set(ids[self.maps == self.given]))),
            model.repairs.translations,
        )
        return replace(model, transmitters=tuple(names), repairs=repairs)
