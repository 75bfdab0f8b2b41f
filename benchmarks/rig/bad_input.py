"""Faults in what workers are sent."""

import random
import time
from collections import defaultdict
from collections.abc import Callable

import msgpack

from benchmarks.rig import site
from benchmarks.rig.trial import DEVICES, FAULT_SECONDS, Case, Trial
from tests.support.stored import Blob

YEARS = 1e8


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
    with trial.tampering(tamper):
        trial.load(FAULT_SECONDS)


CASES = (
    Case(shuffle),
    Case(wrong_clocks),
    Case(damaged_model, spares_all=True),
    Case(junk, spares_all=True),
    Case(noisy_device, spares_all=True),
)
