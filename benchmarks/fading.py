"""The fading of devices at rest: each recording, and under it the simulator's for that device.

Run as `python -m benchmarks.fading [FOLDER]`. The folder holds the data sets. Spreads are in dB.
"""

import argparse
from pathlib import Path
from typing import NamedTuple

import numpy as np

from radiofix.simulation import HELD, PLACED, WORN, office
from radiofix_estimator.core.arrays import Floats, Ints
from radiofix_estimator.core.places import Places
from radiofix_estimator.core.scans import Scans
from radiofix_estimator.surveys import read_survey
from tests.support.fading import between_visits, simulated_stays, statistics

FADINGS = {"HELD": HELD, "PLACED": PLACED, "WORN": WORN}
LAGS = (2, 4, 10, 30, 60)  # seconds
SIMULATED_STAYS = 300


class Recording(NamedTuple):
    """A file whose scans come in runs at one place."""

    file: str
    fading: str
    length: int  # scans in a stay
    gap: float  # seconds between scans; assumed for Wi-Fi, whose files have no times
    skip: int = 0  # scans left out at the start of each stay


RECORDINGS = (
    Recording("lib1/survey", "HELD", 6, 2.0),
    Recording("lib1/test", "HELD", 6, 2.0),
    Recording("library-month-14/test", "HELD", 6, 2.0),
    Recording("apartment/survey", "PLACED", 30, 2.0),
    Recording("room-sets/hall-6/test", "PLACED", 120, 2.0),
    Recording("tetam/survey", "PLACED", 60, 1.0),
    # A stay's first readings are far stronger than the rest, as if held to a receiver.
    Recording("room-sets/house/test", "WORN", 110, 1.0, skip=10),
)


def stay_rows(scans: Scans, length: int, skip: int = 0) -> Ints:
    """The rows (stays, length) of scans made in a row at one place."""
    _, place = Places.of(scans).distinct()
    changes = (np.diff(place) != 0) | (scans.device[1:] != scans.device[:-1])
    runs = [rows[skip:] for rows in np.split(np.arange(len(scans)), np.flatnonzero(changes) + 1)]
    whole = [rows[: len(rows) // length * length] for rows in runs]
    return np.concatenate(whole).reshape(-1, length)


def line(name: str, stays: Floats, gap: float) -> str:
    """A row of the table."""
    lags = [round(lag / gap) for lag in LAGS]
    found = statistics(stays, [lag for lag in lags if lag < stays.shape[1]])
    text = f"{name:24}" + "".join(f"{figure:7.2f}" for figure in found[:5])
    text += f"{found.lost:7.1%}{found.lost_again:7.0%}"
    for by_lag in (found.change, found.correlation):
        text += "  " + "".join(f"{by_lag[n]:6.2f}" if n in by_lag else " " * 6 for n in lags)
    return text.rstrip()


def print_visits(scans: Scans, rng: np.random.Generator) -> None:
    """lib1's test visits some spots four times."""
    rows = stay_rows(scans, 6)
    place = Places.of(scans).distinct()[1][rows[:, 0]]
    visits = [rows[place == each] for each in np.unique(place)]
    stays = scans.dense()[np.array([own for own in visits if len(own) == 4])]
    pairs = [between_visits(stays[:, a], stays[:, b]) for a in range(4) for b in range(a)]
    radio = office()
    first, second = (
        np.array([radio.scans([at], rng, 6).dense() for at in radio.building.grid(2.0, 1.0)])
        for _ in range(2)
    )
    print(
        f"\nA link's mean, between visits to a spot: {min(pairs):.1f} to {max(pairs):.1f} in lib1,"
        f" by the pair of visits; {between_visits(first, second):.1f} simulated, HELD"
    )


def main() -> None:
    """Print two lines for each recording."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=Path("../shared/data"))
    folder, rng = parser.parse_args().folder, np.random.default_rng(0)
    if not folder.is_dir():
        parser.error(f"{folder} is missing. Name the folder that holds the data sets")
    names = "".join(f"{n:>7}" for n in ("spread", "10%", "90%", "skew", "shared", "lost", "again"))
    lags = "".join(f"{f'{lag} s':>6}" for lag in LAGS)
    print(f"{'':73}{'change after, over √2':>32}{'autocorrelation':>32}")
    print(f"{'':24}{names}  {lags}  {lags}")
    for file, fading, length, gap, skip in RECORDINGS:
        scans = read_survey(folder / f"{file}.csv.gz")
        print(line(file, scans.dense()[stay_rows(scans, length, skip)], gap))
        stays = simulated_stays(office(fading=FADINGS[fading]), rng, SIMULATED_STAYS, length, gap)
        print(line(f"  simulated, {fading}", stays, gap), flush=True)
    print_visits(read_survey(folder / "lib1/test.csv.gz"), rng)


if __name__ == "__main__":
    main()
