"""Describes what was read from a file, for the user to check."""

from collections.abc import Callable

import numpy as np

from radiofix_estimator.core import Scans
from radiofix_estimator.core.text import list_names
from radiofix_estimator.core.track_order import TrackOrder
from radiofix_estimator.surveys.table import Table
from radiofix_schemas.limits import MAX_SPEED
from radiofix_schemas.moves import is_absurd

MAX_NAMED = 12  # floors or columns that are listed by name

Log = Callable[[str], object]


def tell(log: Log | None, table: Table, summary: str, notes: list[str]) -> None:
    """Give `log` what was made of a table, with a line for each note."""
    if log:
        log("\n  ".join([f"{table.name}: {summary}", *table.notes, *notes]))


def describe(scans: Scans) -> str:
    """The scans, places, floors, rooms and transmitters, counted."""
    parts = [_count(len(scans), "scan")]
    if scans.has_xy.any():
        located = scans.take(scans.has_xy)
        places = set(zip(located.floor, *located.xy.T.tolist(), strict=True))
        width, depth = np.ptp(located.xy, axis=0)
        parts.append(f"{_count(len(places), 'place')} over {width:.0f} x {depth:.0f} m")
    if floors := sorted(set(scans.floor) - {""}):
        parts.append(f"{_count(len(floors), 'floor')} ({list_names(floors, MAX_NAMED)})")
    if rooms := {pair for pair in zip(scans.floor, scans.room, strict=True) if pair[1]}:
        parts.append(_count(len(rooms), "room"))
    parts.append(_count(len(scans.ids), "transmitter"))
    if ranges := scans.ranges:
        span = f"{ranges.levels.min():.1f} to {ranges.levels.max():.1f} m"
        parts.append(f"ranges to {len(ranges.transmitters):,} of them ({span})")
    moved = np.zeros(len(scans), bool) if scans.moves is None else ~np.isnan(scans.moves[:, 0])
    if moved.any():
        parts.append(_count(int(moved.sum()), "move"))
    if devices := set(scans.device) - {""}:
        parts.append(_count(len(devices), "device"))
    if empty := int((~scans.sensed & ~moved).sum()):
        parts.append(f"{_count(empty, 'scan')} with nothing heard")
    if scans.has_xy.any() and (room_only := int((~scans.has_xy).sum())):
        parts.append(f"{_count(room_only, 'scan')} with no x and y")
    return ", ".join(parts)


def describe_columns(
    table: Table, roles: dict[str, int], rssi: list[int], *, in_degrees: bool = False
) -> list[str]:
    """Notes on the columns that were read under another name, or not at all."""
    words = {"x": "longitude", "y": "latitude"} if in_degrees else {}
    read = {words.get(role, role): at for role, at in roles.items()}
    renamed = [
        f"{table.header[at]} as {role}" for role, at in read.items() if table.keys[at] != role
    ]
    unused = set(np.flatnonzero(table.filled.any(axis=0))) - {*roles.values(), *rssi}
    ignored = [table.header[column] or f"column {column + 1}" for column in sorted(unused)]
    notes = {"Read": renamed, "Columns ignored": ignored}
    return [f"{title}: {list_names(names, MAX_NAMED)}" for title, names in notes.items() if names]


def describe_unheard(scans: Scans) -> list[str]:
    """A note on the transmitters that have a column and no reading."""
    heard = np.bincount(scans.columns, minlength=len(scans.transmitters))
    names = [scans.transmitters[column] for column in np.flatnonzero(heard == 0)]
    return [f"Dropped as never heard: {list_names(names, MAX_NAMED)}"] if names else []


def describe_moves(scans: Scans) -> list[str]:
    """A note on the moves that are too fast to be true."""
    if scans.moves is None or np.isnan(scans.time).all():
        return []
    order = TrackOrder.of(scans, np.ones(len(scans), np.bool_))
    absurd = (is_absurd(np.hypot(*scans.moves.T), order.gap) & (order.previous >= 0)).sum()
    return [f"Moves over {MAX_SPEED:g} m/s, which a track leaves out: {absurd:,}"] if absurd else []


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
