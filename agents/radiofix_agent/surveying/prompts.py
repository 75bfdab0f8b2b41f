"""What the person who surveys sees and presses."""

import os
import sys
import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, partial
from itertools import islice
from statistics import fmean

import typer

from radiofix_agent.radio import Scan
from radiofix_broker.client.walks import Point
from radiofix_schemas.errors import RadiofixError
from radiofix_schemas.progress import Progress
from radiofix_schemas.visit import VisitRecorder

tell = partial(typer.echo, err=True)


def with_progress(scans: Iterable[Scan], count: int) -> Iterator[Scan]:
    """The first `count` scans, under a progress bar."""
    with typer.progressbar(
        islice(scans, count),
        length=count,
        label="Scanning",
        show_pos=True,
        item_show_func=lambda scan: scan and f"{len({*scan.levels, *(scan.range or ())})} heard",
        file=sys.stderr,
    ) as bar:
        yield from bar


def stage_reporter() -> Progress:
    """A Progress that prints each stage the first time that it comes up."""
    tell_once = cache(tell)
    return lambda stage, _done: tell_once(stage)


def naming_receivers(scans: Iterable[Scan], tag: str) -> Iterator[Scan]:
    """The scans of a tag, saying when each receiver first hears it."""
    named: set[str] = set()
    for scan in scans:
        heard = {name: f"{metres:.1f} m" for name, metres in (scan.range or {}).items()}
        heard |= {name: f"{rssi:.0f} dBm" for name, rssi in scan.levels.items()}
        for receiver in sorted(heard.keys() - named):
            tell(f"{receiver} hears {tag} at {heard[receiver]}")
        named.update(heard)
        yield scan


def mark_by_enter(
    points: Sequence[Point], stop: threading.Event, clock: Callable[[], float]
) -> list[float]:
    """A list that gains the time whenever Enter is pressed at the next point."""
    marks: list[float] = []

    def ask() -> None:
        for number, (x, y) in enumerate(points, 1):
            action = "Walk steadily to" if marks else "Stand at"
            tell(f"{action} point {number} of {len(points)}, ({x}, {y}), and press Enter.")
            # Not sys.stdin: a thread that holds its lock would break Python's exit.
            while (key := os.read(0, 1)) != b"\n":
                if not key:
                    tell("The input ended before the last point.")
                    stop.set()
                    return
            marks.append(clock())

    threading.Thread(target=ask, daemon=True).start()
    return marks


def summarise(visit: VisitRecorder) -> None:
    """Say what was collected and, for a tag, how well each receiver heard it."""
    if not visit.frames:
        raise RadiofixError("no scan was collected")
    levels, count = defaultdict(list), len(visit.frames)
    for frame in visit.frames:
        for transmitter, rssi in frame.rssi.items():
            levels[transmitter].append(rssi)
    names = {*levels, *(name for frame in visit.frames for name in frame.range or ())}
    sources = "receivers" if visit.kind == "heard" else "transmitters"
    tell(f"Visit {visit.id}: {count} scans, {len(names)} {sources}.")
    if visit.kind == "heard":
        for receiver, heard in sorted(levels.items(), key=lambda item: -fmean(item[1])):
            tell(f"{fmean(heard):4.0f} dBm  {receiver}, in {len(heard)} of {count} scans")
