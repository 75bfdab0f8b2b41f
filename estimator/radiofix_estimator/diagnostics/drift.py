"""Transmitters that have vanished, appeared or shifted since the survey.

Recent scans are located, and compared with what the model expects where it puts them. Evidence is
counted by place and not by scan: a device at rest repeats one spot's fading hundreds of times.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from radiofix_estimator.core import Scans
from radiofix_estimator.model import Model

MIN_SCANS = 30
PLACE_SIZE = 3.0  # metres; fading is about independent between squares of this side
RELIABLE = 0.8  # the detection probability from which not hearing a transmitter counts
MIN_VANISHED_PLACES = 3
VANISHED_FRACTION = 0.1  # of the scans that should hear it
APPEARED_FRACTION = 0.1  # of all scans; a passing hotspot stays below it
MIN_SHIFTED_PLACES = 6
SHIFT = 7.0  # dB at the median place; fading and map error alone leave about 3


class Change(NamedTuple):
    """One transmitter that is not as the survey found it."""

    transmitter: str
    what: Literal["vanished", "appeared", "shifted"]
    evidence: str


class Drift(NamedTuple):
    """`caveat` says what could not be checked."""

    changes: list[Change]
    caveat: str | None = None


def drift(model: Model, sample: Sequence[Mapping[str, float]]) -> Drift:
    """Compare a sample of recent scans with a model."""
    if len(sample) < MIN_SCANS:
        return Drift([], f"It takes {MIN_SCANS} sampled scans to tell; there are {len(sample)}.")
    counts = Counter(name for scan in sample for name in scan)
    appeared = list(_appeared(model, counts, len(sample)))
    # Treat rarely heard transmitters as offline, or a dead one would push every fix away from it.
    rare = {name for name in model.transmitters if counts[name] < VANISHED_FRACTION * len(sample)}
    scans = Scans.from_readings(sample).select(model.transmitters)
    located = model.locate(scans, offline=rare)
    heard = scans.counts > 0
    if not heard.any():
        return Drift(appeared, "No recent scan holds any transmitter of the model.")
    best = located.posterior.best[heard]
    expected = model.fitted.predict_rssi(best)
    if expected is None:
        return Drift(appeared, f"A {model.method} model can only tell which ones have appeared.")

    squares = np.nan_to_num(best.xy // PLACE_SIZE)
    _, place = np.unique(np.column_stack([best.room, squares]), axis=0, return_inverse=True)
    rssi = pd.DataFrame(scans.take(heard).dense(), place.ravel(), list(model.transmitters))
    reliable = expected.detection_probability >= RELIABLE
    # With no coordinates a place is a room, and a home may have only a few.
    most = np.inf if best.has_xy.any() else max(2, len(model.rooms))
    vanished_at, shifted_at = min(MIN_VANISHED_PLACES, most), min(MIN_SHIFTED_PLACES, most)
    changes = [
        *_vanished(rssi.notna().astype(float).where(reliable), vanished_at),
        *_shifted((rssi - expected.rssi).where(reliable), shifted_at),
        *appeared,
    ]
    enough = rssi.index.nunique() >= shifted_at
    return Drift(changes, None if enough else "Recent scans come from too few places to be sure.")


def _appeared(model: Model, counts: Counter[str], scans: int) -> Iterator[Change]:
    known = {*model.transmitters, *model.summary.get("dropped", ())}
    for name, count in counts.most_common():
        if name not in known and count >= APPEARED_FRACTION * scans:
            yield Change(name, "appeared", f"heard in {count / scans:.0%} of recent scans")


def _vanished(heard: pd.DataFrame, min_places: float) -> Iterator[Change]:
    """`heard` is 1 or 0 where a transmitter should be heard, by scan, and indexed by place."""
    by_place = heard.groupby(level=0).mean()
    fractions = by_place.mean()
    for name, places in by_place.count().sort_values(ascending=False).items():
        fraction = fractions[str(name)]
        if places >= min_places and fraction <= VANISHED_FRACTION:
            evidence = f"heard in {fraction:.0%} of scans at {places} places where it was reliable"
            yield Change(str(name), "vanished", evidence)


def _shifted(residual: pd.DataFrame, min_places: float) -> Iterator[Change]:
    """`residual` is RSSI less the predicted one. A scan's median is its device's RSSI offset."""
    by_place = residual.sub(residual.median(axis=1), axis=0).groupby(level=0).median()
    for name, size in by_place.abs().median().items():
        places, shift = by_place[name].count(), by_place[name].median()
        if places < min_places or not size >= SHIFT:
            continue
        if abs(shift) >= SHIFT:
            how = f"{abs(shift):.0f} dB {'louder' if shift > 0 else 'quieter'}"
        else:
            how = f"{size:.0f} dB louder here and quieter there, as if moved,"
        yield Change(str(name), "shifted", f"{how} across {places} places")
