"""Scans from a wide table, a row per scan, or from a long one, a row per reading."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from radiofix_estimator.core import Bools, Floats, Ints, Scans, Texts
from radiofix_estimator.core.scans import Labels
from radiofix_estimator.surveys.cell_text import transmitter_in_heading
from radiofix_estimator.surveys.labels import label_table
from radiofix_estimator.surveys.roles import NAMES
from radiofix_estimator.surveys.table import Table
from radiofix_schemas.names import BadNameError, transmitter_id
from radiofix_schemas.spreadsheet import is_rounded

PACKET_WINDOW = 1.0  # seconds of a device's packets that make one scan
_SPLINTERED = 1.5  # times as many scans as need be, which shows that rows are not in their order


def wide_scans(table: Table, headings: Iterable[str], values: Floats, labels: Labels) -> Scans:
    """A scan for each row, from the RSSI or the ranges in columns that have these headings."""
    names: dict[str, str] = {}
    for text in headings:
        try:
            name = transmitter_id(transmitter_in_heading(text))
        except BadNameError as error:
            raise table.error(None, str(error)) from error
        if is_rounded(text):
            raise table.error(None, f"a spreadsheet has rounded a transmitter's id to {text}")
        if name in names:
            raise table.error(
                None, f"the columns {names[name]} and {text} are the same transmitter. Keep one"
            )
        names[name] = text
    return Scans.from_dense(values, names, **labels)


def paired_columns(table: Table) -> dict[int, int]:
    """By RSSI column, that of its transmitter, in a table with `mac1,rssi1,mac2,rssi2`."""
    numbered = {
        (re.sub(r"\d+", "", key), re.sub(r"\D", "", key)): column
        for column, key in enumerate(table.keys)
        if re.search(r"\d", key)
    }
    pairs = {}
    for (stem, number), column in numbered.items():
        if stem.removeprefix("ap") in {*NAMES["rssi"], "level"}:
            stems = (of + name for name in NAMES["transmitter"] for of in ("", "ap"))
            ids = [numbered[name, number] for name in stems if (name, number) in numbered]
            if ids and not (table.word_values[table.codes[:, ids[0]]] < 0).any():
                pairs[column] = ids[0]
    return pairs


def paired_scans(table: Table, ids: list[int], rssi: Floats, labels: Labels) -> Scans:
    """A scan for each row, where each column of RSSI has one of `ids` that says whose it is."""
    names, heard = np.column_stack([_transmitters(table, at) for at in ids]), ~np.isnan(rssi)
    _require(table, (heard & (names == "")).any(axis=1), "a reading has no transmitter")
    rows = zip(names, rssi, heard, strict=True)
    readings = [dict(zip(name[own], level[own], strict=True)) for name, level, own in rows]
    return Scans.from_readings(readings, **labels)


def long_scans(
    table: Table, roles: dict[str, int], values: Floats, labels: Labels, notes: list[str]
) -> tuple[Scans, Ints]:
    """Scans in order of first appearance, and the first row of each. Repeats are averaged.

    `values` has each row's RSSI and its range.
    """
    names = _transmitters(table, _source(roles))
    _require(
        table, ~np.isnan(values).all(axis=1) & (names == ""), "this reading has no transmitter"
    )
    rows = Scans.from_dense(np.empty((len(table), 0)), (), **labels)
    timed = "scan" not in roles and "time" in roles
    packets = timed and ("receiver" in roles or _is_packet_log(rows))
    if packets:
        notes.append("Each second of a device is one scan")
        rows = replace(rows, time=rows.time // PACKET_WINDOW * PACKET_WINDOW)
    if roles.keys() & {"scan", "time"}:
        scan = _number_scans(table, roles, rows, packets=packets)
    else:
        scan = _scans_by_place(table, rows, names)
        notes.append("With no column scan or time, scans are told apart by place and order")
    row_labels = label_table(rows)
    by_scan = row_labels.groupby(scan)
    if "scan" in roles:
        _check_one_place(table, row_labels, by_scan.transform("first"))
    each = by_scan.first().assign(**by_scan[["x", "y"]].mean()) if packets else by_scan.first()
    ranges = _means(scan, names, values[:, 1], {})
    labels = Labels(
        xy=each[["x", "y"]],
        floor=each["floor"].fillna(""),
        room=each["room"].fillna(""),
        time=each["time"],
        device=each["device"].fillna(""),
    )
    scans = replace(_means(scan, names, values[:, 0], labels), ranges=ranges)
    repeats = (~np.isnan(values)).sum() - len(scans.levels) - len(ranges.levels)
    if repeats and not packets:
        notes.append(f"Readings that repeat within a scan, averaged: {repeats:,}")
    return scans, np.unique(scan, return_index=True)[1]


def _means(scan: Ints, names: Texts, values: Floats, labels: Labels) -> Scans:
    """Of each transmitter in each scan."""
    given = ~np.isnan(values)
    column, transmitters = pd.factorize(names[given])
    means = pd.Series(values[given]).groupby([scan[given], column]).mean()
    starts = np.searchsorted(means.index.get_level_values(0), np.arange(scan.max() + 2))
    return Scans.from_sparse(transmitters, starts, means.index.get_level_values(1), means, **labels)


def absent_readings(table: Table, roles: dict[str, int]) -> int:
    """About how many more rows a long table would have, with every transmitter in every scan."""
    rows = np.unique(table.codes[:, _source(roles)], return_counts=True)[1]
    return int((rows.max() - rows).sum())


def _source(roles: dict[str, int]) -> int:
    return roles["receiver" if "receiver" in roles else "transmitter"]


def _transmitters(table: Table, column: int) -> Texts:
    table.refuse_rounded(column)
    return table.texts(column, transmitter_id)


def _is_packet_log(rows: Scans) -> bool:
    """Whether readings have a time each, several in a second, as a Bluetooth logger writes them."""
    moments, windows = (len(np.unique(time)) for time in (rows.time, rows.time // PACKET_WINDOW))
    return moments > len(rows) / 1.5 and moments >= 2 * windows


def _number_scans(table: Table, roles: dict[str, int], rows: Scans, *, packets: bool) -> Ints:
    """The scan of each row. Devices may each count their own scans."""
    keys: list[Texts | Floats] = [rows.device] if (rows.device != "").all() else []
    if "scan" in roles:
        table.refuse_rounded(roles["scan"])
        ids = table.labels(roles["scan"])
        _require(table, ids == "", f"{table.header[roles['scan']]} is empty")
        keys.append(ids)
        scan, at_place = _numbered(keys), _numbered([*keys, rows.floor, rows.room, *rows.xy.T])
        # Scans may be counted anew at each place. A few that differ are mistakes instead.
        if 2 * (scan.max() + 1) <= at_place.max() + 1 <= len(rows) / 2:
            return at_place
    else:
        _require(table, np.isnan(rows.time), f"{table.header[roles['time']]} is empty")
        keys = [rows.device, rows.time, rows.floor, rows.room, *([] if packets else rows.xy.T)]
    return _numbered(keys)


def _scans_by_place(table: Table, rows: Scans, names: Texts) -> Ints:
    """A scan ends where the place changes or a transmitter comes again.

    In a table that is sorted otherwise, each place's nth readings make its nth scan.
    """
    if not (rows.has_xy | (rows.room != "")).any() and len({*names}) < len(names):
        raise table.error(
            None,
            "a table with a row per reading needs a column scan or time, or a place, to tell "
            "which readings belong together. Name it with --column scan=NAME",
        )
    place = _numbered([rows.device, rows.floor, rows.room, *rows.xy.T])
    starts, heard = np.diff(place, prepend=-1) != 0, set[str]()
    for row, name in enumerate(names):
        if starts[row] or name in heard:
            starts[row], heard = True, set()
        heard.add(name)
    nth = _numbered([place, pd.Series(place).groupby([place, names]).cumcount().to_numpy()])
    return starts.cumsum() - 1 if starts.sum() < _SPLINTERED * (nth.max() + 1) else nth


def _numbered(keys: Sequence[Texts | Floats | Ints]) -> Ints:
    """Each row's combination of keys, in order of first appearance."""
    frame = pd.DataFrame(dict(enumerate(keys)))
    return frame.groupby(list(frame), sort=False, dropna=False).ngroup().to_numpy(np.int64)


def _check_one_place(table: Table, rows: pd.DataFrame, first: pd.DataFrame) -> None:
    for name in ("x", "y", "floor", "room", "device"):
        _require(
            table,
            (rows[name].notna() & (rows[name] != first[name])).to_numpy(),
            f"{name} differs from that on an earlier line of the same scan. Give each scan its "
            "own id, or name the column that has one with --column scan=NAME",
        )


def _require(table: Table, bad: Bools, cause: str) -> None:
    if bad.any():
        raise table.error(bad.argmax(), cause)
