"""Table I of Roos et al. 2002, for a simulated office of their shape and for real scans.

Run as `python -m benchmarks.roos [FOLDER]`. The folder holds survey.csv.gz and test.csv.gz, whose
test scans come in runs of 6 at a point, as those of lib1 do.
"""

import argparse
from pathlib import Path

import numpy as np

from radiofix.simulation import Building, Radio, Storey, Transmitter
from radiofix_estimator.core.arrays import Ints
from radiofix_estimator.core.places import Places
from radiofix_estimator.core.scans import Scans
from radiofix_estimator.surveys import read_survey
from radiofix_estimator.training.fitting import fit

METHODS = ("nearest", "kernel", "histogram", "nearest:average=yes", "kernel:grouped=yes")
PERCENTILES = (50, 67, 90)
ACCESS_POINTS = [(x, y) for x in (3, 12, 21, 29, 37) for y in (3, 13)]


def simulated_office() -> tuple[Scans, Scans]:
    """40 × 16 m and 10 access points; 40 scans a point on a 2 m grid, and 20 midway between."""
    south, north = dict.fromkeys("ABCDEFG", 1.0), dict.fromkeys("HIJKLM", 1.0)
    building = Building(40.0, 16.0, [Storey("1", south, north)])
    radio = Radio(building, [Transmitter(f"ap-{x}-{y}", x, y, "1") for x, y in ACCESS_POINTS])
    rng = np.random.default_rng(0)
    return radio.survey(rng, 2.0, repeats=40), radio.scans(building.grid(2.0, 2.0), rng, repeats=20)


def runs(test: Scans, length: int) -> Ints:
    """The rows (runs, length) of scans made in a row at one point. What is left over is dropped."""
    _, place = Places.of(test).distinct()
    stays = np.split(np.arange(len(test)), np.flatnonzero(np.diff(place)) + 1)
    return np.concatenate([rows[: len(rows) // length * length] for rows in stays]).reshape(
        -1, length
    )


def print_table(title: str, survey: Scans, test: Scans, length: int) -> None:
    """Errors in metres of the first estimate of each run, and of the mean of all its estimates."""
    rows = runs(test, length)
    print(f"\n{title}: {len(survey):,} survey scans, {len(rows)} runs of {length} test scans")
    names = "".join(f"{name:>6}" for name in ("mean", *(f"{percent}%" for percent in PERCENTILES)))
    print(f"{'':22}{'1 scan':>24}  {f'{length} scans':>24}\n{'':22}{names}  {names}")
    for method in METHODS:
        model = fit(survey, method)
        estimates = model.locate(test).posterior.best.xy[rows]
        line = f"{method:22}"
        for count in (1, length):
            errors = np.linalg.norm(estimates[:, :count].mean(axis=1) - test.xy[rows[:, 0]], axis=1)
            figures = (errors.mean(), *np.percentile(errors, PERCENTILES))
            line += "".join(f"{figure:6.2f}" for figure in figures) + "  "
        print(line + ",".join(f"{name}={v}" for name, v in model.summary["settings"].items()))


def main() -> None:
    """Print the simulated table, then the real one."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=Path("../shared/data/lib1"))
    folder = parser.parse_args().folder
    print_table("Simulated office", *simulated_office(), length=20)
    if folder.is_dir():
        survey, test = (read_survey(folder / f"{part}.csv.gz") for part in ("survey", "test"))
        print_table(folder.name, survey, test, length=6)
    else:
        print(f"\nNo real scans: {folder} is missing")


if __name__ == "__main__":
    main()
