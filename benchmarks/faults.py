"""Put two workers under load through one fault after another, and check what holds."""

import argparse
import contextlib
import json
import random
import sys
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from pathlib import Path

import msgpack

from benchmarks.rig import site
from benchmarks.rig.fleet import Fleet
from benchmarks.rig.site import WorkerProcess
from radiofix_estimator.model import Model
from radiofix_store import open_store
from tests.support.proxy import Proxy
from tests.support.servers import Mosquitto, Redis
from tests.support.stored import Blob

DEVICES = 400  # each scans once a second
FAULT_SECONDS = 5
RECOVERY_SECONDS = 10
YEARS = 1e8


class Trial(contextlib.ExitStack):
    """A fresh site under load, whose workers reach the servers through links that can fail."""

    def __init__(self, model: Model) -> None:
        super().__init__()
        self.broker, self.redis = self.enter_context(Mosquitto()), self.enter_context(Redis())
        self.links = [self.enter_context(Proxy(s.url)) for s in (self.broker, self.redis)]
        self.store = self.enter_context(open_store(self.redis.url))
        self.store.models.push(model)
        urls = [link.url for link in self.links]
        self.workers = [self.enter_context(WorkerProcess(*urls)) for _ in range(2)]
        self.fleet = Fleet(self.broker.url, site.scans(), DEVICES)
        self.wiped = self.clocks_wrong = False
        self._surveyed = 0

    def load(self, seconds: int) -> None:
        """Send scans, and survey scans beside them."""
        for _ in range(5 * seconds):
            self._surveyed += 1
            frame = {"v": 1, "id": str(self._surveyed), "t": 1, "rssi": {"a": -50}, "room": "lab"}
            self.fleet.publish("survey/surveyor", msgpack.packb(frame), 1)
            self.fleet.run(DEVICES, 0.2)

    def during(self, act: Callable[[], object]) -> None:
        """Keep up the load while something slow is done."""
        thread = threading.Thread(target=act)
        thread.start()
        while thread.is_alive():
            self.fleet.run(DEVICES, 0.05)


def none(trial: Trial) -> None:
    """No fault."""
    trial.load(FAULT_SECONDS)


def kill_worker(trial: Trial) -> None:
    """`kill -9` a worker."""
    trial.workers.pop().kill()


def stop_worker(trial: Trial) -> None:
    """SIGTERM a worker."""
    trial.during(trial.workers.pop().stop)


def restart_redis(trial: Trial) -> None:
    """`kill -9` Redis, and start it again."""
    trial.redis.kill()
    trial.load(FAULT_SECONDS)
    trial.during(trial.redis.start)


def wipe_redis(trial: Trial) -> None:
    """Restart Redis empty."""
    trial.redis.kill()
    trial.redis.wipe()
    trial.wiped = True
    trial.during(trial.redis.start)


def fill_redis(trial: Trial) -> None:
    """Redis is full."""
    trial.redis.client().config_set("maxmemory", 1)
    trial.load(FAULT_SECONDS)
    trial.redis.client().config_set("maxmemory", 0)


def restart_broker(trial: Trial) -> None:
    """`kill -9` the broker, and start it again."""
    trial.broker.kill()
    trial.load(FAULT_SECONDS)
    trial.during(trial.broker.start)


def cut_links(trial: Trial) -> None:
    """Cut the workers' connections every second."""
    for _ in range(FAULT_SECONDS):
        trial.load(1)
        for link in trial.links:
            link.cut()


def stall_broker(trial: Trial) -> None:
    """Stall the links to the broker."""
    with trial.links[0].stalled():
        trial.load(3 * FAULT_SECONDS)


def stall_redis(trial: Trial) -> None:
    """Stall the links to Redis."""
    with trial.links[1].stalled():
        trial.load(3 * FAULT_SECONDS)


def shuffle(trial: Trial) -> None:
    """Double and reorder scans."""
    rng, held = random.Random(0), defaultdict(list)

    def tamper(device: str, frame: dict[str, object]) -> list[dict[str, object]]:
        held[device] += [frame] * rng.randint(1, 2)
        return rng.sample(held[device], len(held.pop(device))) if rng.random() < 0.6 else []

    _tampering(trial, tamper)
    for device, frames in held.items():
        for frame in frames:
            trial.fleet.publish(f"scan/{device}", msgpack.packb(frame))


def wrong_clocks(trial: Trial) -> None:
    """Clocks that are years off, or step back."""
    offsets, trial.clocks_wrong = (YEARS, -YEARS, -30.0, 30.0), True
    _tampering(trial, lambda name, frame: [frame | {"t": time.time() + offsets[int(name[1:]) % 4]}])


def damaged_model(trial: Trial) -> None:
    """Push a damaged model, past the check in `model push`."""
    trial.store.models.push(Blob("0" * 16))
    trial.load(FAULT_SECONDS)


def junk(trial: Trial) -> None:
    """Junk and oversized frames."""
    rng = random.Random(0)
    for _ in range(FAULT_SECONDS):
        for size in (1, 9, 100, 5_000) * 50 + (200_000, 900_000, 3_000_000):
            trial.fleet.publish(f"scan/d{rng.randrange(DEVICES)}", rng.randbytes(size))
        trial.load(1)


def noisy_device(trial: Trial) -> None:
    """One device sends 4,000 scans a second."""
    noise = {"v": 1, "rssi": site.scans()[0]}

    def tamper(_: str, frame: dict[str, object]) -> list[dict[str, object]]:
        for _ in range(10):
            trial.fleet.publish("scan/noisy", msgpack.packb(noise | {"t": time.time()}))
        return [frame]

    _tampering(trial, tamper)


def _tampering(trial: Trial, tamper: Callable[..., list[dict[str, object]]]) -> None:
    honest, trial.fleet.tamper = trial.fleet.tamper, tamper
    trial.load(FAULT_SECONDS)
    trial.fleet.tamper = honest


FAULTS = (
    *(none, kill_worker, stop_worker, restart_redis, wipe_redis, fill_redis, restart_broker),
    *(
        cut_links,
        stall_broker,
        stall_redis,
        shuffle,
        wrong_clocks,
        damaged_model,
        junk,
        noisy_device,
    ),
)


def recovery(answers: list[tuple[float, dict]], ended: float) -> float:
    """Seconds from the fault's end until every device had a fresh, tracked answer."""
    first = {}
    for came, answer in answers:
        if ended <= answer["t"] <= came and not answer["late"] and answer["device"] != "noisy":
            first.setdefault(answer["device"], came)
    return max(first.values()) - ended if len(first) == DEVICES else float("inf")


def broken_promises(trial: Trial, model: Model) -> list[str]:
    """What should have held after any fault, and did not."""
    store, broken, last = trial.store, [], {}
    for point in store.history.points():
        before = last.get(point.device, point)
        if point.time < before.time or (point.t < before.t and not trial.clocks_wrong):
            broken.append(f"{point.device} runs backwards")
        last[point.device] = point
    acknowledged = {msgpack.unpackb(ack)["id"] for ack in trial.fleet.acks}
    if not trial.wiped and not acknowledged <= {scan.frame.id for scan in store.surveys.scans()}:
        broken.append("an acknowledged survey scan is lost")
    if not trial.wiped and store.models.file(model.id) != model.to_bytes():
        broken.append("the model is lost")
    for worker in trial.workers:
        counted = worker.metric("answered_total") + worker.metric("dropped_total")
        if counted < worker.metric("received_total", channel="scan"):
            broken.append("a scan was neither answered nor counted")
    return broken[:3]


def main() -> None:
    """Print a line for each fault, and fail if a promise was broken."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", type=Path, help="a model of uji1, to save fitting one")
    parser.add_argument("faults", nargs="*", help="by default, all")
    options = parser.parse_args()
    model, failed = site.model(options.model), False
    print(f"{'fault':16}{'sent':>7}{'unanswered':>12}{'recovery':>10}")
    for fault in (one for one in FAULTS if one.__name__ in (options.faults or [one.__name__])):
        with Trial(model) as trial:
            trial.load(2)
            fault(trial)
            ended = time.time()
            trial.load(RECOVERY_SECONDS)
            trial.fleet.settle()
            answers = [(came, json.loads(answer)) for came, answer in trial.fleet.answers]
            seconds, broken = recovery(answers, ended), broken_promises(trial, model)
        counts = Counter((a["device"], a["t"]) for _, a in answers if a["device"] != "noisy")
        sent = trial.fleet.sent
        if seconds > RECOVERY_SECONDS:
            broken.append("positions did not flow again")
        spares_all = fault in (none, stop_worker, damaged_model, junk, noisy_device)
        if spares_all and not sent == len(counts) == counts.total():
            broken.append("not exactly one answer for each scan")
        failed |= bool(broken)
        figures = f"{sent:7}{sent - len(counts):12}{seconds:8.1f} s"
        print(f"{fault.__name__:16}{figures}  {'; '.join(broken)}", flush=True)
    sys.exit(failed)


if __name__ == "__main__":
    main()
