"""Simulated devices that rest and walk, as recorded scans with their true places."""

from dataclasses import replace

import numpy as np

from radiofix.simulation import Position, StepCounter, Walker
from radiofix_estimator.core.folds import rank_in_group


def record(radio, paths, rng, gap=2.0, repeats=1):
    """A device for each path of positions, with `repeats` scans at each, `gap` seconds apart."""
    paths = [[at for at in path for _ in range(repeats)] for path in paths]
    scans, lengths = radio.along(paths, rng, gap), [len(path) for path in paths]
    return replace(
        scans,
        time=np.concatenate([gap * np.arange(length) for length in lengths]),
        device=np.repeat([f"device-{n}" for n in range(len(paths))], lengths).astype(object),
    )


def walks(radio, rng, devices, length, gap=2.0):
    """People who walk from room to room, and stay a little in each."""
    walkers = [Walker(radio.building, rng) for _ in range(devices)]
    paths = [[walker.advance(gap) for _ in range(length)] for walker in walkers]
    return record(radio, paths, rng, gap)


def counting_steps(scans, rng):
    """The same recording, with the moves of a simulated step counter on each device."""
    counters = {device: StepCounter(rng) for device in dict.fromkeys(scans.device)}
    places = zip(scans.device, scans.xy.tolist(), strict=True)
    return scans.with_moves([counters[device].move(Position(*xy, "", "")) for device, xy in places])


def throttled(scans, every=15):
    """Only one row in so many of each device keeps its RSSI."""
    device = np.unique(scans.device, return_inverse=True)[1]
    return scans.keep(
        (rank_in_group(device, device.argsort(kind="stable")) % every == 0)[scans.rows]
    )


def points(fixes):
    """The x and y of each fix, with NaN for none."""
    return np.array([(fix.x, fix.y) for fix in fixes], float)


def errors(fixes, scans):
    """Each fix's distance from the truth in metres, floors aside."""
    return np.linalg.norm(points(fixes) - scans.xy, axis=1)


def follow(locator, readings, gap=2.0, track=None):
    """One device's fixes by the worker's step, and its last track."""
    fixes = []
    for scan in readings:
        (fix,), (track,) = locator.step([scan], [gap], [track])
        fixes.append(fix)
    return fixes, track
