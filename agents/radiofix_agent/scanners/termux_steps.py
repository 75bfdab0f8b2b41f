"""Android's step counter and rotation vector, through Termux:API, as moves."""

import contextlib
import json
import logging
import math
import os
import re
import signal
import subprocess
import threading
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from radiofix_agent.dead_reckoning import DeadReckoning
from radiofix_agent.scanners import tools
from radiofix_agent.scanners.base import ScanError
from radiofix_broker.client.clock import elapsed
from radiofix_schemas.frames import Move

log = logging.getLogger(__name__)

TOOL = "termux-sensor"
PERIOD_MS = 250  # about two readings a step
PATIENCE_READOUTS = 80  # after which a sensor that has not reported is named
_ADVICE = "--steps is for Android, with the Termux:API app and `pkg install termux-api`"
# Each maker has its own names. A game rotation vector has no north.
_SENSORS = {"step counter": r"step.?count|pedometer", "compass": r"^(?!.*game).*rotation.?vec"}
_FAULTS = (ValueError, TypeError, LookupError)


class TermuxSteps:
    """Reads the sensors on a thread of its own, until it is closed."""

    def __init__(self) -> None:
        self._counter, self._compass = choose(tools.run(TOOL, "-l", advice=_ADVICE).stdout)
        self._reckoning, self._lock = DeadReckoning(), threading.Lock()
        self._closed = False
        self._release()  # Termux:API serves one reader, and waits for ever on one that was killed
        sensors = f"{self._counter},{self._compass}"
        self._process = subprocess.Popen(
            [tools.find(TOOL) or TOOL, "-s", sensors, "-d", str(PERIOD_MS)],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            encoding="utf-8",
            errors="replace",
            start_new_session=True,  # it is a script, whose child must end with it
        )
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def take(self, *, only_if_moved: bool = False) -> Move | None:
        """The move since the last that was taken, if it is known."""
        with self._lock:
            if self._closed or (only_if_moved and not self._reckoning.has_moved):
                return None
            return self._reckoning.take(elapsed())

    def close(self) -> None:
        """Release the sensors."""
        self._closed = True
        if self._process.returncode is None:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self._process.pid, signal.SIGKILL)
            self._reader.join()
            self._process.communicate()
            self._release()

    def _release(self) -> None:
        with contextlib.suppress(ScanError):
            tools.run(TOOL, "-c", advice=_ADVICE)

    def _read(self) -> None:
        for number, readout in enumerate(_readouts(self._process.stdout or ())):
            if number == PATIENCE_READOUTS:
                for name in {self._counter, self._compass}.difference(readout):
                    log.warning("no moves until %s reports: does Termux:API have permission?", name)
            with self._lock:
                now = elapsed()
                with contextlib.suppress(*_FAULTS):  # a sensor is absent until it has reported
                    self._reckoning.face(now, bearing(readout[self._compass]["values"]))
                with contextlib.suppress(*_FAULTS):
                    self._reckoning.count(now, int(readout[self._counter]["values"][0]))
        if not self._closed:
            log.warning("%s has ended, so scans go on without moves", TOOL)
            self._closed = True


def choose(listing: str) -> tuple[str, str]:
    """The names of the step counter and the rotation vector, from the tool's list of sensors."""
    try:
        names = [name for name in json.loads(listing)["sensors"] if "," not in name]
    except _FAULTS:
        raise ScanError(f"{TOOL} gave no list of sensors: {_ADVICE}") from None
    chosen = []
    for sensor, pattern in _SENSORS.items():
        if not (found := [name for name in names if re.search(pattern, name, re.IGNORECASE)]):
            raise ScanError(
                f"Android lists no {sensor}: give Termux:API the Physical activity permission if"
                " it offers one, or leave out --steps"
            )
        # A geomagnetic one does without the gyroscope, and is less steady.
        chosen.append(min(found, key=lambda name: ("geomag" in name.lower(), len(name))))
    return chosen[0], chosen[1]


def bearing(rotation: Sequence[float]) -> float:
    """Degrees clockwise from north that the holder faces, from a rotation vector x, y, z, w.

    It is a right angle from the screen's x axis, which is level in a flat phone and an upright one.
    """
    x, y, z = rotation[:3]
    w = rotation[3] if len(rotation) > 3 else math.sqrt(max(0.0, 1 - x * x - y * y - z * z))
    east, north = 1 - 2 * (y * y + z * z), 2 * (x * y + z * w)
    return math.degrees(math.atan2(-north, east)) % 360


def _readouts(lines: Iterable[str]) -> Iterator[Any]:
    """The tool prints one indented JSON object after another."""
    text = ""
    for line in lines:
        text = line if line.startswith("{") else text + line
        if line.startswith(("}", "{}")):
            with contextlib.suppress(ValueError):
                yield json.loads(text)
