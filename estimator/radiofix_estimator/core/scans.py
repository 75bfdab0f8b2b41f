"""A sparse table of scans: a survey, test scans or a live batch."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, count, repeat
from typing import Self, TypedDict, Unpack

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from radiofix_estimator.core.arrays import Bools, Floats, Ints, Texts
from radiofix_schemas.earth import Earth

_NOT_STORED = {"stored": False}  # in a model's file


class Labels(TypedDict, total=False):
    """What may be known of each scan beside its readings."""

    xy: ArrayLike | None
    floor: Iterable[str | None] | None
    room: Iterable[str | None] | None
    time: ArrayLike | None
    device: Iterable[str | None] | None


@dataclass(frozen=True, eq=False, repr=False)
class Scans:
    """Scan i heard `transmitters[columns[j]]` at `levels[j]`, for starts[i] ≤ j < starts[i + 1]."""

    transmitters: tuple[str, ...]
    starts: Ints  # (scans + 1,)
    columns: Ints  # (readings,), in no particular order within a scan
    levels: Floats  # (readings,) RSSI in dBm
    xy: Floats  # (scans, 2) metres, NaN where unknown
    floor: Texts  # (scans,), "" where unknown
    room: Texts  # (scans,), "" where unknown
    time: Floats  # (scans,) Unix seconds, NaN where unknown
    device: Texts  # (scans,), "" where unknown
    # (scans, 2) metres since the device's last row, by its own compass; NaN where it does not say.
    moves: Floats | None = field(default=None, metadata=_NOT_STORED)
    # A table of the same rows, whose `levels` are measured distances in metres.
    ranges: "Scans | None" = field(default=None, metadata=_NOT_STORED)
    # Where the frame of `xy` lies, if they were projected from latitude and longitude.
    earth: Earth | None = field(default=None, metadata=_NOT_STORED)

    @classmethod
    def from_sparse(
        cls,
        transmitters: Iterable[str],
        starts: ArrayLike,
        columns: ArrayLike,
        levels: ArrayLike,
        **labels: Unpack[Labels],
    ) -> Self:
        """Scans from the arrays of a compressed sparse row matrix."""
        starts = np.asarray(starts, np.int64)
        count = len(starts) - 1
        return cls(
            tuple(transmitters),
            starts,
            np.asarray(columns, np.int64),
            np.asarray(levels, np.float64),
            xy=_numbers(labels.get("xy"), (count, 2)),
            floor=_texts(labels.get("floor"), count),
            room=_texts(labels.get("room"), count),
            time=_numbers(labels.get("time"), (count,)),
            device=_texts(labels.get("device"), count),
        )

    @classmethod
    def from_readings(
        cls, readings: Sequence[Mapping[str, float]], **labels: Unpack[Labels]
    ) -> Self:
        """Scans from an RSSI by transmitter for each."""
        numbers: dict[str, int] = defaultdict(count().__next__)  # in the order first heard
        numbered = np.fromiter(map(numbers.__getitem__, chain.from_iterable(readings)), np.int64)
        transmitters = sorted(numbers)
        return cls.from_sparse(
            transmitters,
            _starts([len(scan) for scan in readings]),
            _positions(numbers, numbered_names(transmitters))[numbered],
            np.fromiter(chain.from_iterable(scan.values() for scan in readings), np.float64),
            **labels,
        )

    @classmethod
    def from_dense(
        cls, matrix: ArrayLike, transmitters: Iterable[str], **labels: Unpack[Labels]
    ) -> Self:
        """Scans from a row of RSSI values for each, with NaN for not heard."""
        levels = np.asarray(matrix, np.float64)
        heard = ~np.isnan(levels)
        starts = _starts(heard.sum(axis=1))
        return cls.from_sparse(transmitters, starts, heard.nonzero()[1], levels[heard], **labels)

    def __repr__(self) -> str:
        return f"<Scans: {len(self):,} scans, {len(self.transmitters):,} transmitters>"

    def __len__(self) -> int:
        return len(self.starts) - 1

    @cached_property
    def counts(self) -> Ints:
        """How many transmitters each scan heard."""
        return self.starts[1:] - self.starts[:-1]

    @cached_property
    def rows(self) -> Ints:
        """The scan that each reading belongs to."""
        return np.arange(len(self.counts)).repeat(self.counts)

    @cached_property
    def has_xy(self) -> Bools:
        """Which scans have coordinates."""
        return np.asarray(np.isfinite(self.xy).all(axis=1))

    @cached_property
    def ranged(self) -> Bools:
        """Which scans have a range."""
        return np.zeros(len(self), np.bool_) if self.ranges is None else self.ranges.counts > 0

    @cached_property
    def sensed(self) -> Bools:
        """Which scans have RSSI or a range."""
        return (self.counts > 0) | self.ranged

    @property
    def heard(self) -> list[str]:
        """Those of `transmitters` that have a reading."""
        return [self.transmitters[column] for column in np.unique(self.columns)]

    @property
    def size(self) -> int:
        """The number of its RSSI readings and its ranges."""
        return len(self.levels) + (len(self.ranges.levels) if self.ranges else 0)

    @property
    def ids(self) -> set[str]:
        """The transmitters of its RSSI and of its ranges."""
        return {*self.transmitters, *(self.ranges.transmitters if self.ranges else ())}

    def sums(self, values: Floats, dtype: DTypeLike = np.float64) -> Floats:
        """For each scan, the sum of a value for each of its readings."""
        return np.bincount(self.rows, values, len(self.counts)).astype(dtype, copy=False)

    def readings(self, row: int) -> dict[str, float]:
        """One scan's RSSI by transmitter."""
        part = slice(self.starts[row], self.starts[row + 1])
        names = (self.transmitters[column] for column in self.columns[part].tolist())
        return dict(zip(names, self.levels[part].tolist(), strict=True))

    def dense(self, fill: float = np.nan) -> Floats:
        """RSSI as (scans, transmitters), with `fill` for not heard."""
        matrix = np.full((len(self), len(self.transmitters)), fill, np.float64)
        matrix[self.rows, self.columns] = self.levels
        return matrix

    def take(self, rows: Ints | Bools | Sequence[int] | slice) -> Self:
        """Some of the scans, by row number, mask or slice."""
        chosen = np.arange(len(self))[rows]
        counts = self.counts[chosen]
        starts = _starts(counts)
        readings = np.repeat(self.starts[chosen] - starts[:-1], counts) + np.arange(starts[-1])
        labels = {name: getattr(self, name)[chosen] for name in Labels.__annotations__}
        columns, levels = self.columns[readings], self.levels[readings]
        labels["moves"] = None if self.moves is None else self.moves[chosen]
        labels["ranges"] = None if self.ranges is None else self.ranges.take(chosen)
        return replace(self, starts=starts, columns=columns, levels=levels, **labels)

    def with_moves(self, moves: Sequence[Sequence[float] | None]) -> Self:
        """The same scans, with any `dx` and `dy` of each."""
        if not any(moves):
            return self
        return replace(self, moves=np.array([each or (np.nan, np.nan) for each in moves], float))

    def with_ranges(self, ranges: Sequence[Mapping[str, float] | None]) -> Self:
        """The same scans, with any metres by transmitter of each."""
        if not any(ranges):
            return self
        return replace(self, ranges=Scans.from_readings([each or {} for each in ranges]))

    def move(self, row: int) -> tuple[float, float] | None:
        """One scan's `dx` and `dy`, if it has them."""
        if self.moves is None or np.isnan(self.moves[row, 0]):
            return None
        return float(self.moves[row, 0]), float(self.moves[row, 1])

    def keep(self, readings: Bools) -> Self:
        """The same scans with only some of their readings."""
        columns, levels = self.columns[readings], self.levels[readings]
        return replace(self, starts=_starts(readings)[self.starts], columns=columns, levels=levels)

    def among(self, transmitters: Iterable[str]) -> Self:
        """Like `select`, and without the ranges to other transmitters either."""
        transmitters = tuple(transmitters)
        return replace(
            self.select(transmitters), ranges=self.ranges and self.ranges.select(transmitters)
        )

    def select(self, transmitters: Iterable[str], columns: Mapping[str, int] | None = None) -> Self:
        """The same scans over these transmitters, in this order. Other RSSI is left out.

        A caller that selects often keeps their `numbered_names`, and gives those as `columns`.
        """
        transmitters = tuple(transmitters)
        if transmitters == self.transmitters:
            return self
        new = _positions(self.transmitters, columns or numbered_names(transmitters))[self.columns]
        selected = replace(self, transmitters=transmitters, columns=new)
        return selected if (known := new >= 0).all() else selected.keep(known)


def numbered_names(names: Iterable[str]) -> dict[str, int]:
    """The position of each name."""
    return dict(zip(names, count(), strict=False))


def _starts(counts: Ints | Bools | Sequence[int]) -> Ints:
    starts = np.zeros(len(counts) + 1, np.int64)
    starts[1:] = counts
    return starts.cumsum()


def _positions(names: Iterable[str], position: Mapping[str, int]) -> Ints:
    return np.fromiter(map(position.get, names, repeat(-1)), np.int64)


def _numbers(values: ArrayLike | None, shape: tuple[int, ...]) -> Floats:
    if values is None:
        return np.full(shape, np.nan)
    return np.asarray(values, np.float64).reshape(shape)


def _texts(values: Iterable[str | None] | None, count: int) -> Texts:
    if values is None:
        return np.full(count, "", object)
    return np.array([str(value or "") for value in values], object).reshape(count)
