"""Arrays of places: coordinates, a floor and a room, any of which may be unknown."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from radiofix_estimator.core.arrays import Bools, Floats, Ints, Texts
from radiofix_estimator.core.scans import Scans


@dataclass(frozen=True, eq=False)
class Places:
    """Places in an array of any shape, indexed like one. An unknown floor or room is named ""."""

    xy: Floats  # (..., 2) metres, NaN where unknown
    floor: Ints  # (...), into `floors`
    room: Ints  # (...), into `rooms`
    floors: tuple[str, ...]
    rooms: tuple[tuple[str, str], ...]  # floor and name: two floors may each have a "kitchen"

    @classmethod
    def of(cls, scans: Scans) -> Self:
        """Where each scan was made."""
        return cls.named(scans.xy, scans.floor, scans.room)

    @classmethod
    def named(cls, xy: Floats, floor: Texts, room: Texts) -> Self:
        """A row of places from their coordinates and the names of their floors and rooms."""
        pairs = list(zip(floor.tolist(), room.tolist(), strict=True))
        floors = {name: code for code, name in enumerate(sorted(set(floor.tolist())))}
        rooms = {pair: code for code, pair in enumerate(sorted(set(pairs)))}
        return cls(
            xy,
            np.array([floors[name] for name, _ in pairs], np.int64),
            np.array([rooms[pair] for pair in pairs], np.int64),
            tuple(floors),
            tuple(rooms),
        )

    @classmethod
    def join(cls, parts: Sequence["Places"], codes: "Places | None" = None) -> Self:
        """Several arrays of places in turn, with the codes of `codes` or else of all of them."""
        floors = codes.floors if codes is not None else sorted({f for p in parts for f in p.floors})
        rooms = codes.rooms if codes is not None else sorted({r for p in parts for r in p.rooms})
        return cls(
            np.concatenate([part.xy for part in parts]),
            np.concatenate([_recode(part.floors, floors)[part.floor] for part in parts]),
            np.concatenate([_recode(part.rooms, rooms)[part.room] for part in parts]),
            tuple(floors),
            tuple(rooms),
        )

    def __len__(self) -> int:
        return len(self.floor)

    def __getitem__(self, index: Any) -> Self:  # noqa: ANN401 (whatever indexes an array)
        xy, floor, room = self.xy[index], self.floor[index], self.room[index]
        return type(self)(xy, floor, room, self.floors, self.rooms)

    @property
    def has_xy(self) -> Bools:
        """Which places have coordinates."""
        return ~np.isnan(self.xy[..., 0])

    @property
    def floor_names(self) -> Texts:
        """The name of each place's floor."""
        return np.array(self.floors, object)[self.floor]

    @property
    def room_names(self) -> Texts:
        """The name of each place's room."""
        return np.array([name for _, name in self.rooms], object)[self.room]

    def distinct(self) -> tuple[Self, Ints]:
        """Each different place of a row of places once, and which of those each place is."""
        keys = np.column_stack([self.room, np.nan_to_num(self.xy, nan=np.inf)])
        _, first, which = np.unique(keys, axis=0, return_index=True, return_inverse=True)
        return self[first], which.reshape(-1)

    def coded_like(self, other: "Places") -> Self:
        """The same places with the codes of `other`, which must know all their floors and rooms."""
        floor = _recode(self.floors, other.floors)[self.floor]
        room = _recode(self.rooms, other.rooms)[self.room]
        return replace(self, floor=floor, room=room, floors=other.floors, rooms=other.rooms)


def _recode(names: Sequence[Hashable], among: Sequence[Hashable]) -> Ints:
    codes = {name: code for code, name in enumerate(among)}
    return np.array([codes[name] for name in names], np.int64)
