"""From a scanner's raw lists to scans: fresh, without opted-out networks, at a steady pace."""

import contextlib
import logging
import math
import threading
import time
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Self

from radiofix_agent.scanners.base import BusyError, Reading, ScanError, Scanner, Settings
from radiofix_schemas.frames import Scan
from radiofix_schemas.limits import MAX_LEVEL, MAX_TRANSMITTERS, MIN_LEVEL
from radiofix_schemas.names import BadNameError, transmitter_id

if TYPE_CHECKING:
    from radiofix_agent.scanners.termux_steps import TermuxSteps

__all__ = ["OPT_OUT_SUFFIX", "NothingNewError", "Radio", "Scan", "usable_rssi"]

log = logging.getLogger(__name__)

BUSY_WAITS = (0.25, 0.5, 1.0, 2.0, 2.0)  # seconds; together, about one scan by another program
USUAL_QUIET_SECONDS = 120.0  # between the scans that a system makes by itself
OPT_OUT_SUFFIX = "_nomap"


class NothingNewError(ScanError):
    """The system's cache holds only what is too old, or has been read before."""


class Radio:
    """A scanner in use, until the `with` block ends or `stop` is set."""

    def __init__(
        self,
        name: str,
        scanner: Scanner,
        interval: float,
        stop: threading.Event,
        steps: "TermuxSteps | None" = None,
    ) -> None:
        self.name, self._steps = name, steps
        self._scanner, self._interval, self._stop = scanner, interval, stop
        self._previous: set[Reading] | None = None
        self._previous_time = -math.inf

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._scanner.close()
        if self._steps:
            self._steps.close()

    def scan(self) -> Scan:
        """One scan, timed at its middle."""
        for wait in BUSY_WAITS:
            with contextlib.suppress(BusyError):
                return self._scan_once()
            if self._stop.wait(wait):
                break
        return self._scan_once()

    def scans(self, on_problem: Callable[[str], None] = lambda _: None) -> Iterator[Scan]:
        """A scan each interval, or else any move.

        An error in the first raises; a later one is reported once.
        """
        first, reported = True, None
        while not self._stop.is_set():
            due = time.monotonic() + self._interval
            try:
                yield self.scan()
                reported = None
            except ScanError as error:
                if self._stop.is_set():  # Ctrl-C also ends the tool that is scanning
                    return
                if first and not isinstance(error, BusyError | NothingNewError):
                    raise
                if str(error) != reported and not self._is_expected(error):
                    reported = str(error)
                    log.warning("%s; trying again", reported)
                    on_problem(reported)
                if move := self._steps and self._steps.take(only_if_moved=True):
                    yield Scan(round(time.time(), 3), {}, move)
            first = False
            self._stop.wait(due - time.monotonic())

    def _is_expected(self, error: ScanError) -> bool:
        quiet = time.monotonic() - self._previous_time
        return isinstance(error, NothingNewError) and quiet < USUAL_QUIET_SECONDS

    def _scan_once(self) -> Scan:
        started = time.monotonic()
        readings = self._scanner.read()
        ended = time.monotonic()
        if not self._is_new_scan(readings, since=ended - self._previous_time):
            raise NothingNewError(
                f"the system has not scanned in the last {self._scanner.settings.max_age:g} s, or"
                " since its list was last read: wait, raise --max-age, or leave out --cache-only"
            )
        self._previous, self._previous_time = set(readings), ended
        middle = time.time() - (ended - started) / 2
        move = self._steps.take() if self._steps else None
        return Scan(round(middle, 3), usable_rssi(readings, self._scanner.settings), move)

    def _is_new_scan(self, readings: list[Reading], since: float) -> bool:
        """Whether there has been a scan. An old or emptied cache is no evidence of silence."""
        settings = self._scanner.settings
        if settings.cache_only:
            readings = [reading for reading in readings if not reading.connected]
        if ages := [reading.age for reading in readings if reading.age is not None]:
            return min(ages) <= min(since, settings.max_age)
        return not settings.cache_only or (bool(readings) and set(readings) != self._previous)


def usable_rssi(readings: list[Reading], settings: Settings) -> dict[str, float]:
    """The RSSI of each transmitter that is fresh, wanted and not opted out, strongest first."""
    # An access point can be listed twice, once with its name hidden.
    opted_out = {r.transmitter for r in readings if r.ssid.lower().endswith(OPT_OUT_SUFFIX)}
    levels = {}
    for reading in sorted(readings, key=lambda reading: reading.age or 0.0, reverse=True):
        if (
            reading.transmitter not in opted_out
            and (reading.age or 0.0) <= settings.max_age
            and (not settings.frequencies or reading.frequency in (None, *settings.frequencies))
            and MIN_LEVEL <= reading.rssi <= MAX_LEVEL
            and reading.rssi != 0  # some drivers' way to say "unknown"
        ):
            with contextlib.suppress(BadNameError):
                levels[transmitter_id(reading.transmitter)] = float(reading.rssi)
    return dict(sorted(levels.items(), key=lambda item: -item[1])[:MAX_TRANSMITTERS])
