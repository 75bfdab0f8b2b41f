"""PostgreSQL is stopped for a minute, while workers are killed at random."""

import json
import random
import time
from collections import Counter
from itertools import pairwise

import msgpack
import psycopg

from benchmarks.rig.fleet import Frame
from benchmarks.rig.trial import DEVICES, FAULT_SECONDS, Case, Trial
from tests.support.postgres import Postgres

OUTAGE_SECONDS = 60
CARTS = 50  # further devices, which share a room each second and change it at random
LONGEST_SILENCE_SECONDS = 3.0  # in which no position at all comes
_SETTLE_SECONDS = 15  # for a dead worker's events to be sent, and for history to be drained


def postgres_outage(trial: Trial) -> None:
    """Kill PostgreSQL for a minute, and a worker every few seconds before, during and after."""
    postgres, rng, rooms = trial.extra, random.Random(0), Counter()

    def tamper(device: str, frame: Frame) -> list[Frame]:
        if (number := int(device[1:])) < CARTS:
            rooms[number] += rng.random() < 0.3
            fix = {"v": 1, "t": frame["t"], "room": f"room {rooms[number] % 7}"}
            trial.fleet.publish(f"fix/cart{number}", msgpack.packb(fix), 1)
        return [frame]

    def kill_workers(seconds: float) -> None:
        until = time.monotonic() + seconds
        while time.monotonic() < until:
            trial.fleet.run(DEVICES, rng.uniform(0.5, 4))
            trial.workers.pop(rng.randrange(2)).kill()
            trial.during(lambda: trial.workers.append(trial.start_worker()))

    trial.fleet.hear_events()
    with trial.tampering(tamper):
        kill_workers(2 * FAULT_SECONDS)
        trial.during(postgres.kill)
        first = len(trial.fleet.answers)
        kill_workers(OUTAGE_SECONDS)
        came = [at for at, _ in trial.fleet.answers[first:]]
        trial.during(postgres.start)
        kill_workers(2 * FAULT_SECONDS)
    if max(b - a for a, b in pairwise(came)) > LONGEST_SILENCE_SECONDS:
        trial.broken.append("positions stopped while PostgreSQL was away")
    trial.load(_SETTLE_SECONDS)
    _check_stays(trial, postgres.url)


def _check_stays(trial: Trial, url: str) -> None:
    """Each published `entered` must be one stay, and no more than one row."""
    events = {event["id"]: event for event in (json.loads(e) for _, e in trial.fleet.events)}
    told = [e for e in events.values() if e["type"] == "entered"]
    entered = [
        (e["device"], e["zone"]) for e in sorted(told, key=lambda e: (e["device"], e["rev"]))
    ]
    with psycopg.connect(url) as connection:
        written = connection.execute("SELECT device, zone FROM radiofix_stays").fetchall()
    found = []
    trial.during(lambda: found.extend(trial.store.history.stays()))
    stays = [(s.device, s.zone) for s in sorted(found, key=lambda s: (s.device, s.since))]
    print(f"  {len(entered):,} stays were announced, and {len(stays):,} are in history")
    # A cart's last stay is written only when it goes away.
    in_sql = Counter(written) <= Counter(entered) and len(written) >= len(entered) - CARTS
    if not entered or stays != entered or not in_sql:
        trial.broken.append("history does not hold each stay exactly once")


def _use_postgres(trial: Trial) -> None:
    trial.extra = trial.enter_context(Postgres())
    trial.worker_options += ["--history", trial.extra.url]


CASES = (Case(postgres_outage, prepare=_use_postgres),)
