"""Read a survey or a file of scans, and say what was understood."""

from collections.abc import Callable
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd

from radiofix_estimator.core import Bools, Scans
from radiofix_estimator.surveys import find3
from radiofix_estimator.surveys.description import describe, describe_columns, describe_unheard
from radiofix_estimator.surveys.files import load
from radiofix_estimator.surveys.forms import long_scans, wide_scans
from radiofix_estimator.surveys.header import parse_table
from radiofix_estimator.surveys.labels import check_places
from radiofix_estimator.surveys.roles import Hints, assign_roles, named_columns
from radiofix_estimator.surveys.rssi import read_rssi, rssi_columns
from radiofix_estimator.surveys.table import Table

Source = str | PathLike[str] | pd.DataFrame
Log = Callable[[str], object]


def read_survey(source: Source, hints: Hints | None = None, log: Log | None = None) -> Scans:
    """Scans that each have a place. `log` is given a description of what was read."""
    return _read(source, hints or Hints(), log, placed=True)


def read_scans(source: Source, hints: Hints | None = None, log: Log | None = None) -> Scans:
    """Scans in the order of the file. They need no place, and may have heard nothing."""
    return _read(source, hints or Hints(), log, placed=False)


def _read(source: Source, hints: Hints, log: Log | None, *, placed: bool) -> Scans:
    notes: list[str] = []
    table = _open(source, hints, notes, placed=placed)
    roles = assign_roles(table, hints)
    columns = [roles["rssi"]] if "rssi" in roles else _transmitters(table, roles, hints)
    table = table.take(_scan_rows(table, columns, placed=placed))
    if not len(table):
        raise table.error(None, "there are no scans below the header")
    rssi = read_rssi(table, columns, hints.not_heard, notes)
    notes += describe_columns(table, roles, columns)
    if "rssi" in roles:
        scans, firsts = long_scans(table, roles, rssi[:, 0], notes)
        table = table.take(firsts)
    else:
        scans = wide_scans(table, roles, columns, rssi)
    if placed:
        notes += describe_unheard(scans)
    # Sorted and without those never heard, so that every layout of a survey gives the same model.
    scans = scans.select(sorted(scans.transmitters[column] for column in np.unique(scans.columns)))
    if placed:
        check_places(table, roles, scans)
        if not scans.transmitters:
            raise table.error(None, "no scan heard any transmitter")
    if log:
        log("\n  ".join([f"{table.name}: {describe(scans)}", *notes]))
    return scans


def _open(source: Source, hints: Hints, notes: list[str], *, placed: bool) -> Table:
    if isinstance(source, pd.DataFrame):
        text = source.to_csv(index=any(source.index.names))
        return parse_table("DataFrame", text.encode(), hints.known)
    data = load(Path(source))
    if not find3.is_dump(data):
        return parse_table(str(source), data, hints.known, hints.sheet)
    table = find3.read_dump(str(source), data)
    located = table.filled[:, table.require("room")]
    if placed and located.any() and not located.all():  # FIND3 learns from these alone
        notes.append(f"Scans with no location left out: {len(set(table.lines[~located]))}")
        return table.take(located)
    return table


def _transmitters(table: Table, roles: dict[str, int], hints: Hints) -> list[int]:
    taken = {*roles.values(), *named_columns(table, hints.ignore)}
    free = [column for column in range(len(table.header)) if column not in taken]
    columns = rssi_columns(table, free, hints.not_heard)
    others = [at for at in sorted({*free} - {*columns}) if table.filled[:, at].any()]
    advice = "For a table with a row per reading, pass --column transmitter=NAME --column rssi=NAME"
    if not columns:
        found = (
            f" ({table.quote(table.filled[:, others[-1]].argmax(), others[-1])})" if others else ""
        )
        raise table.error(None, f"no column holds RSSI in dBm such as -67{found}. {advice}")
    varied = [column for column in others if np.ptp(table.codes[:, column])]
    if len(columns) == 1 and varied:
        raise table.error(
            None,
            f"only {table.header[columns[0]]} holds RSSI. {advice}. If it is the only "
            f'transmitter, pass --ignore "{table.header[varied[0]]}"',
        )
    return columns


def _scan_rows(table: Table, columns: list[int], *, placed: bool) -> Bools:
    """A row of bare separators is a scan that heard nothing, unless all others have a label."""
    used = table.used
    always_labelled = np.delete(table.filled[used], columns, axis=1).all(axis=0).any()
    return used if placed or (used.any() and always_labelled) else np.ones(len(table), bool)
