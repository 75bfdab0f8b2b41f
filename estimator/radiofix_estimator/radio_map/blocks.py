"""Blocks of neighbouring cells. A radio takes room only in the blocks where it can be heard."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from radiofix_estimator.core import Bools, Floats, Ints, Places, Scans
from radiofix_estimator.radio_map.cells import partitions

SIZE = 32  # cells in a block
TILE = 4 * SIZE  # cells that are predicted together
MAX_PAIRS = 16_000_000  # radios × blocks, at 16 bytes each in a worker
_NO_PRIOR = -1e4


@dataclass(frozen=True, eq=False)
class Blocks:
    """The index of tables that are (rows, cells of a block), with a row for each stored pair.

    Cell c lies in block c // size. `padded` tables have one more row, for all other pairs.
    """

    pairs: Ints  # (rows,), each radio × `count` + block
    radios: int
    count: int
    size: int

    def __post_init__(self) -> None:
        if self.radios * self.count > MAX_PAIRS:
            raise ValueError("its map has too many blocks")

    @cached_property
    def rows(self) -> Ints:
        """The row of a padded table for each pair, as (radios, blocks)."""
        rows = np.full(self.radios * self.count, len(self.pairs), np.int32)
        rows[self.pairs] = np.arange(len(self.pairs))
        return rows.reshape(self.radios, self.count)

    def select(self, radios: Ints) -> tuple[Self, Bools]:
        """The index of some radios, given in rising order, and which rows of a table are theirs."""
        radio, block = np.divmod(self.pairs, self.count)
        rows = np.isin(radio, radios)
        pairs = np.searchsorted(radios, radio[rows]) * self.count + block[rows]
        return replace(self, pairs=pairs, radios=len(radios)), rows

    def followed_by(self, other: "Blocks") -> Self:
        """The index of tables with the rows of other radios below their own."""
        pairs = np.append(self.pairs, other.pairs + self.radios * self.count)
        return replace(self, pairs=pairs, radios=self.radios + other.radios)

    def padded(self, table: Floats, otherwise: float) -> Floats:
        """A table as float32, with the value of the pairs that are not stored."""
        return np.vstack([table, np.full(self.size, otherwise)], dtype=np.float32)

    def rows_in(self, scans: Scans, blocks: Ints) -> Ints:
        """Rows of a padded table, as (readings, k), for each scan's (scans, k) blocks."""
        pairs = blocks.repeat(scans.counts, axis=0)
        pairs += (scans.columns * self.count)[:, None]
        return self.rows.take(pairs)

    def entries(self, scans: Scans, cells: Ints) -> Ints:
        """Indices into a flat padded table, as (readings, k), for each scan's (scans, k) cells."""
        block, within = np.divmod(cells, self.size)
        entries: Ints = within.repeat(scans.counts, axis=0)
        entries += self.rows_in(scans, block) * self.size
        return entries

    def totals(self, table: Floats, radios: Floats | Bools) -> Floats:
        """(cells,): the sum of a table's stored values, with a weight for each radio."""
        radio, block = np.divmod(self.pairs, self.count)
        rows = np.flatnonzero(radios[radio])
        weights = radios[radio[rows]].astype(np.float32), (block[rows], rows)
        return np.asarray(csr_array(weights, (self.count, len(table))) @ table).ravel()


def arrange(places: Places) -> Ints:
    """An order that keeps each block and tile together. Copies fill a partition's last block."""
    region = partitions(places)
    order = np.argsort(region, kind="stable")
    parts = np.split(order, np.flatnonzero(np.diff(region[order])) + 1)
    ordered = (_bisect(np.nan_to_num(places.xy), part) for part in parts)
    return np.concatenate([np.pad(part, (0, -len(part) % SIZE), "edge") for part in ordered])


def arranged_prior(prior: Floats, order: Ints) -> Floats:
    """The logarithm of each place's prior in that order, with none for the copies."""
    log_prior = np.log(prior, dtype=np.float32)[order]
    log_prior[1:][np.diff(order) == 0] = _NO_PRIOR
    return np.asarray(log_prior)


def _bisect(xy: Floats, rows: Ints) -> Ints:
    """A k-d tree's order, split between whole tiles and then between whole blocks."""
    if len(rows) <= SIZE:
        return rows
    rows = rows[np.argsort(xy[rows, np.ptp(xy[rows], axis=0).argmax()], kind="stable")]
    unit = TILE if len(rows) > TILE else SIZE
    half = unit * max(round(len(rows) / 2 / unit), 1)
    return np.concatenate([_bisect(xy, rows[:half]), _bisect(xy, rows[half:])])
