"""The CSV that `radiofix locate` writes."""

import math
import sys
from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from pathlib import Path

from radiofix_estimator.core.fixes import Fix
from radiofix_estimator.core.scans import Scans
from radiofix_estimator.diagnostics.explain import Evidence
from radiofix_schemas.earth import Earth
from radiofix_schemas.spreadsheet import write_csv

Columns = dict[str, Sequence[str | float | None]]

_NAMED = 3  # transmitters for a fix, and against it


def fix_columns(fixes: Sequence[Fix], *, moving: bool) -> Columns:
    """The place, whether it is outside, and for tracks the speed and heading."""
    columns: Columns = {
        name: [getattr(fix, name) for fix in fixes]
        for name in ("x", "y", "floor", "room", "radius95", *("speed", "heading") * moving)
    }
    columns["outside"] = [str(fix.outside).lower() for fix in fixes]
    zones = ["; ".join(name for _, name, _ in fix.zones if name != fix.room) for fix in fixes]
    return columns | {"zones": zones} if any(zones) else columns


def degree_columns(fixes: Sequence[Fix], earth: Earth) -> Columns:
    """The latitude and longitude of each fix that has x and y."""
    points = [
        (None, None) if fix.x is None or fix.y is None else earth.lat_lon(fix.x, fix.y)
        for fix in fixes
    ]
    return {"lat": [lat for lat, _ in points], "lon": [lon for _, lon in points]}


def scan_columns(scans: Scans) -> Columns:
    """The device and the time in Unix seconds, if the scans have them."""
    columns: Columns = {
        "device": [device or None for device in scans.device],
        "time": [None if math.isnan(time) else time for time in scans.time.tolist()],
    }
    return {name: cells for name, cells in columns.items() if set(cells) - {None}}


def evidence_columns(explained: Sequence[Sequence[Evidence]]) -> Columns:
    """The transmitters that are the strongest evidence for each fix, and against it."""
    return {
        "for": [_describe(one for one in each[:_NAMED] if one.score > 0) for each in explained],
        "against": [
            _describe(one for one in each[::-1][:_NAMED] if one.score < 0) for each in explained
        ],
    }


def write(columns: Columns, path: Path | None) -> None:
    """Write to a file, or else to standard output. No text will run as a formula."""
    with path.open("w", encoding="utf-8", newline="") if path else nullcontext(sys.stdout) as file:
        write_csv(file, [list(columns), *zip(*columns.values(), strict=True)])


def summary(fixes: Sequence[Fix]) -> str:
    """A line on how many scans were located."""
    located = [fix for fix in fixes if fix.x is not None or fix.room is not None]
    line = f"Located {len(located):,} of {len(fixes):,} scans"
    if len(located) < len(fixes):
        line += "; the others heard no transmitter that the model knows"
    if outside := sum(fix.outside for fix in located):
        line += f". Marked outside, since they fit nowhere in the survey: {outside:,}"
    return line


def _describe(evidence: Iterable[Evidence]) -> str:
    return "; ".join(
        f"{one.transmitter} "
        + ("not heard" if one.rssi is None else f"{one.rssi:g} dBm")
        + f" (expected {one.expected:.0f})"
        for one in evidence
    )
