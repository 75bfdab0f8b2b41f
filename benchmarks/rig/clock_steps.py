"""Steps of the workers' clock, made by libfaketime. Monotonic clocks and devices keep true time."""

import json
import os
import tempfile
import time
from pathlib import Path

import msgpack

from benchmarks.rig.fleet import Frame
from benchmarks.rig.trial import FAULT_SECONDS, Case, Trial
from tests.support.servers import UnavailableError

HOUR = 3600
SLACK_SECONDS = 8  # on the time to go away: a sweep, and the grace that workers give after trouble
LONGEST_AWAY_SECONDS = 600
# libfaketime 0.9.10 shifts the monotonic deadline that `time.sleep` gives to clock_nanosleep, which
# then fails with EINVAL. It leaves a lock's time-out alone.
_SITECUSTOMIZE = """import threading, time
time.sleep = lambda seconds: threading.Event().wait(seconds) or None
"""


def clock_back(trial: Trial) -> None:
    """The server's clock steps back an hour."""
    _step(trial, -HOUR)


def clock_forward(trial: Trial) -> None:
    """The server's clock steps forward an hour."""
    _step(trial, HOUR)


def _fake_clock(trial: Trial) -> None:
    library = next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"), None)
    if not library:
        raise UnavailableError("libfaketime is not installed")
    folder = Path(trial.enter_context(tempfile.TemporaryDirectory()))
    (folder / "sitecustomize.py").write_text(_SITECUSTOMIZE)
    trial.extra = folder / "offset"
    trial.extra.write_text("+0")
    trial.worker_env |= {
        "LD_PRELOAD": library,
        "FAKETIME_TIMESTAMP_FILE": trial.extra,
        "FAKETIME_CACHE_DURATION": 1,
        "FAKETIME_DONT_FAKE_MONOTONIC": 1,
        "NO_FAKE_STAT": 1,
        "PYTHONPATH": os.pathsep.join(filter(None, [str(folder), os.environ.get("PYTHONPATH")])),
    }


class _Visitors:
    """Further devices, which send what the fleet's first one does until they stop."""

    def __init__(self, trial: Trial, *names: str) -> None:
        self._trial, self._here = trial, set(names)
        self._last_sent: dict[str, float] = {}

    def tamper(self, device: str, frame: Frame) -> list[Frame]:
        if device == "d0":
            for name in self._here:
                self._trial.fleet.publish(f"scan/{name}", msgpack.packb(frame))
                self._last_sent[name] = time.time()
        return [frame]

    def stop(self, name: str) -> None:
        self._here.remove(name)

    def seconds_to_away(self, name: str, limit: float) -> float | None:
        """From its last scan. The load goes on meanwhile."""
        while name not in (away := _away(self._trial)):
            if time.time() > self._last_sent[name] + limit:
                return None
            self._trial.load(1)
        return away[name] - self._last_sent[name]


def _step(trial: Trial, seconds: int) -> None:
    """Time a device's going away; then one that stops just before the step, and one just after."""
    visitors = _Visitors(trial, "usual", "before", "after")
    trial.fleet.hear_events()
    with trial.tampering(visitors.tamper):
        trial.load(FAULT_SECONDS)
        visitors.stop("usual")
        usual = visitors.seconds_to_away("usual", LONGEST_AWAY_SECONDS)
        if usual is None:
            trial.broken.append("a device did not go away even before the step")
            return
        visitors.stop("before")
        trial.load(2)
        earlier = _drops(trial)
        new = trial.extra.with_suffix(".new")
        new.write_text(f"{seconds:+}")
        new.replace(trial.extra)
        trial.load(FAULT_SECONDS)
        visitors.stop("after")
        for name in ("before", "after"):
            took = visitors.seconds_to_away(name, usual + SLACK_SECONDS)
            if took is None or abs(took - usual) > SLACK_SECONDS:
                fate = "did not go away" if took is None else f"went away in {took:.0f} s"
                trial.broken.append(
                    f"one that stopped {name} the step {fate} ({usual:.0f} s is usual)"
                )
    for reason, count in _drops(trial).items():
        if dropped := count - earlier[reason]:
            trial.broken.append(f"{dropped:.0f} scans were dropped for {reason}")
    if active := _away(trial).keys() - {"usual", "before", "after"}:
        trial.broken.append(f"{len(active)} devices went away while they scanned")


def _drops(trial: Trial) -> dict[str, float]:
    return {
        reason: sum(worker.metric("dropped_total", reason=reason) for worker in trial.workers)
        for reason in ("rate", "overload")
    }


def _away(trial: Trial) -> dict[str, float]:
    """When each device was first said to be away."""
    return {
        event["device"]: came
        for came, payload in reversed(trial.fleet.events)
        if b"away" in payload and (event := json.loads(payload))["type"] == "away"
    }


CASES = (
    Case(clock_back, spares_all=True, prepare=_fake_clock),
    Case(clock_forward, spares_all=True, prepare=_fake_clock),
)
