"""Read a survey or a file of scans, and say what was understood."""

from dataclasses import replace
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd

from radiofix_estimator.core import Bools, Scans
from radiofix_estimator.surveys import find3
from radiofix_estimator.surveys.description import (
    Log,
    describe,
    describe_columns,
    describe_moves,
    describe_unheard,
    tell,
)
from radiofix_estimator.surveys.files import load
from radiofix_estimator.surveys.forms import (
    absent_readings,
    long_scans,
    paired_columns,
    paired_scans,
    wide_scans,
)
from radiofix_estimator.surveys.header import parse_table
from radiofix_estimator.surveys.hints import Hints
from radiofix_estimator.surveys.labels import (
    check_place_columns,
    check_places,
    read_coordinates,
    read_labels,
    read_moves,
)
from radiofix_estimator.surveys.points import split_points
from radiofix_estimator.surveys.ranges import range_columns, read_ranges
from radiofix_estimator.surveys.roles import KNOWN, NAMES, assign_roles, named_columns
from radiofix_estimator.surveys.rssi import read_rssi, rssi_columns
from radiofix_estimator.surveys.table import Table
from radiofix_estimator.surveys.writing import is_export

Source = str | PathLike[str] | pd.DataFrame


def read_survey(source: Source, hints: Hints | None = None, log: Log | None = None) -> Scans:
    """Scans that each have a place. `log` is given a description of what was read."""
    return _read(source, hints or Hints(), log, placed=True)


def read_scans(source: Source, hints: Hints | None = None, log: Log | None = None) -> Scans:
    """Scans in the order of the file. They need no place, and may have heard nothing."""
    return _read(source, hints or Hints(), log, placed=False)


def _read(source: Source, hints: Hints, log: Log | None, *, placed: bool) -> Scans:
    notes: list[str] = []
    table = _open(source, hints, notes, placed=placed)
    table, hints = split_points(table, hints)
    roles = assign_roles(table, hints)
    long = [roles[role] for role in ("rssi", "range") if role in roles]
    ignored, pairs = named_columns(table, hints.ignore), {} if long else paired_columns(table)
    anchors = {at: name for at, name in range_columns(table).items() if at not in ignored}
    columns = long[: "rssi" in roles] if long else [*pairs] or _transmitters(table, roles, hints)
    table = table.take(_scan_rows(table, [*{*columns, *long, *anchors}], placed=placed))
    if not len(table):
        raise table.error(None, "there are no scans below the header")
    used = [*columns, *pairs.values(), *anchors]
    if placed:
        check_place_columns(table, roles, _spare(table, [*roles.values(), *used], hints))
    on_places: list[str] = []
    xy, earth = read_coordinates(table, roles, hints, on_places, placed=placed)
    markers: list[float] | None = hints.markers
    if is_export(table.header):  # it has no fills, and must read back as it was stored
        hints, markers = replace(hints, not_heard=[0, *hints.markers]), None
    absent = absent_readings(table, roles) if long else 0
    rssi = read_rssi(table, columns, hints, notes, absent)
    notes += describe_columns(table, roles, used, in_degrees=bool(earth)) + on_places
    if "receiver" in roles and "transmitter" in roles:  # what a receiver hears is a device
        roles = {"device": roles["transmitter"]} | roles
    labels = read_labels(table, roles, hints, xy)
    if long:
        metres = read_ranges(table, long[len(columns) :], markers, notes)
        values = np.column_stack(
            [each[:, 0] if each.size else np.full(len(table), np.nan) for each in (rssi, metres)]
        )
        scans, firsts = long_scans(table, roles, values, labels, notes)
        table = table.take(firsts)
    elif pairs:
        scans = paired_scans(table, [*pairs.values()], rssi, labels)
    else:
        scans = wide_scans(table, (table.header[at] for at in columns), rssi, labels)
    ranges = scans.ranges
    if anchors and "range" not in roles:
        metres = read_ranges(table, [*anchors], markers, notes)
        ranges = wide_scans(table, anchors.values(), metres, {})
    scans = replace(scans, moves=read_moves(table, roles), ranges=ranges, earth=earth)
    scans, table = _with_a_fix(scans, table, notes) if placed and earth else (scans, table)
    notes += describe_unheard(scans) if placed else []
    ranges = _sorted(scans.ranges) if scans.ranges and len(scans.ranges.levels) else None
    scans = replace(_sorted(scans), ranges=ranges)
    if placed:
        check_places(table, roles, scans)
        if not scans.ids:
            raise table.error(None, "no scan heard any transmitter")
    tell(log, table, describe(scans), notes + describe_moves(scans))
    return scans


def _with_a_fix(scans: Scans, table: Table, notes: list[str]) -> tuple[Scans, Table]:
    """A GPS loses its fix indoors, so a scan with no place is no mistake in the file."""
    kept = scans.has_xy | (scans.room != "")
    if not kept.all():
        notes.append(f"Scans with no GPS fix left out: {(~kept).sum():,}")
    return scans.take(kept), table.take(kept)


def _sorted(scans: Scans) -> Scans:
    """Without the transmitters never heard, so that every form of a survey gives the same model."""
    return scans.select(sorted(scans.heard))


def _open(source: Source, hints: Hints, notes: list[str], *, placed: bool) -> Table:
    if isinstance(source, pd.DataFrame):
        text = source.to_csv(index=any(source.index.names))
        return parse_table("DataFrame", text.encode(), KNOWN, hints)
    data = load(Path(source))
    if not find3.is_dump(data):
        return parse_table(str(source), data, KNOWN, hints)
    table = find3.read_dump(str(source), data)
    located = table.filled[:, table.require("room")]
    if placed and located.any() and not located.all():  # FIND3 learns from these alone
        notes.append(f"Scans with no location left out: {len(set(table.lines[~located]))}")
        return table.take(located)
    return table


def _spare(table: Table, used: list[int], hints: Hints) -> list[int]:
    """The columns that hold something, and have no use so far."""
    taken = {*used, *named_columns(table, hints.ignore)}
    return [at for at in np.flatnonzero(table.filled.any(axis=0)).tolist() if at not in taken]


def _transmitters(table: Table, roles: dict[str, int], hints: Hints) -> list[int]:
    ranges = range_columns(table)
    taken = {*roles.values(), *named_columns(table, hints.ignore), *ranges}
    columns = rssi_columns(table, [at for at in range(len(table.header)) if at not in taken], hints)
    others = _spare(table, [*taken, *columns], hints)
    if not columns and not ranges:
        found = (
            f" ({table.quote(table.filled[:, others[-1]].argmax(), others[-1])})" if others else ""
        )
        raise table.error(None, f"no column holds RSSI in dBm such as -67{found}")
    varied = [column for column in others if np.ptp(table.codes[:, column])]
    if len(columns) == 1 and varied and not ranges:
        raise table.error(
            None,
            f"only {table.header[columns[0]]} holds RSSI. For a table with a row per reading, pass "
            f'--column transmitter=NAME --column rssi="{table.header[columns[0]]}". If it is the '
            f"only transmitter, pass {_ignoring(table, varied)}",
        )
    ids = [at for at in varied if table.keys[at] in NAMES["transmitter"]]
    if ids and not roles.keys() & {"x", "room", "time"}:
        raise table.error(
            None,
            f"{table.header[ids[0]]} names a transmitter in each row, but {len(columns)} columns "
            "hold RSSI. If each of those is a scan, swap the rows and columns. Else name one with "
            f"--column rssi=NAME or, if they are transmitters, pass {_ignoring(table, ids)}",
        )
    return columns


def _ignoring(table: Table, columns: list[int]) -> str:
    return " ".join(f'--ignore "{table.header[column]}"' for column in columns)


def _scan_rows(table: Table, columns: list[int], *, placed: bool) -> Bools:
    """A row of bare separators is a scan that heard nothing, unless all others have a label."""
    used = table.used
    always_labelled = np.delete(table.filled[used], columns, axis=1).all(axis=0).any()
    return used if placed or (used.any() and always_labelled) else np.ones(len(table), bool)
