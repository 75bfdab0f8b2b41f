"""How `auto` bears other devices and a changed building, and how it tells other buildings.

Run as `python -m benchmarks.robustness [SET...]`. Errors are flat, over the scans that get a fix.
"""

import sys
from dataclasses import replace

import numpy as np

from radiofix_estimator.core.scans import Scans
from radiofix_estimator.model import Model
from radiofix_estimator.surveys import read_survey
from radiofix_estimator.training.fitting import fit
from tests.support.fixtures import SHARED

SETS = ("uji1", "tut3")
BUILDINGS = ("dsi1", "lib1", "tut3", "uji1", "mall")  # no two are the same
DRAWS = 5  # of the transmitters that vanish, move or coincide
FOREIGN_SCANS = 300  # from each other building
COINCIDING = 5


def read(name: str, part: str) -> Scans:
    """A set's survey or test scans."""
    return read_survey(SHARED / f"data/{name}/{part}.csv.gz")


def vanished(scans: Scans, rng: np.random.Generator) -> Scans:
    """With a fifth of the transmitters gone."""
    return scans.keep(rng.permutation(len(scans.transmitters))[scans.columns] % 5 > 0)


def moved(scans: Scans, rng: np.random.Generator) -> Scans:
    """With a tenth of the transmitters in each other's places."""
    names = np.array(scans.transmitters, object)
    chosen = rng.permutation(len(names))[: max(2, len(names) // 10)]
    names[chosen] = names[np.roll(chosen, 1)]
    return replace(scans, transmitters=tuple(names))


def disguised(scans: Scans, model: Model, count: int, rng: np.random.Generator) -> Scans:
    """Some scans of another building, whose most heard transmitters bear ids of the model's."""
    names = [f"foreign {name}" for name in scans.transmitters]
    most_heard = np.argsort(-np.bincount(scans.columns))[:count]
    for column, name in zip(most_heard, rng.permutation(model.transmitters), strict=False):
        names[column] = str(name)
    return replace(scans, transmitters=tuple(names)).take(
        rng.permutation(len(scans))[:FOREIGN_SCANS]
    )


def measure(model: Model, scans: Scans) -> tuple[float, float, float]:
    """The mean error, the share within the radius, and the share marked outside."""
    located = model.locate(scans)
    error = np.linalg.norm(located.posterior.best.xy - scans.xy, axis=1)[located.fixed]
    return error.mean(), (error <= located.radius95[located.fixed]).mean(), located.outside.mean()


def report(name: str, others: list[Scans]) -> None:
    """Print one set's table."""
    model, test, rng = fit(read(name, "survey")), read(name, "test"), np.random.default_rng(0)
    changes = {
        "as recorded": [test],
        "10 dB higher": [replace(test, levels=test.levels + 10)],
        "10 dB lower": [replace(test, levels=test.levels - 10)],
        "a fifth vanish": [vanished(test, rng) for _ in range(DRAWS)],
        "a tenth move": [moved(test, rng) for _ in range(DRAWS)],
    }
    plain = measure(model, test)[0]
    print(f"\n{name:36}{'error':>7}{'rise':>8}{'worst':>8}{'holds':>8}{'outside':>9}")
    for title, draws in changes.items():
        figures = np.array([measure(model, scans) for scans in draws])
        error, holds, outside = figures.mean(axis=0)
        rises = f"{error / plain - 1:8.1%}{figures[:, 0].max() / plain - 1:8.1%}"
        print(f"{title:36}{error:7.2f}{rises}{holds:8.1%}{outside:9.1%}")
    for title, count in (COINCIDING, COINCIDING), ("all", len(model.transmitters)):
        foreign = [disguised(scans, model, count, rng) for scans in others * DRAWS]
        outside = np.mean([model.locate(scans).outside.mean() for scans in foreign])
        print(f"{f'other buildings, {title} ids coincide':67}{outside:9.1%}", flush=True)


if __name__ == "__main__":
    surveys = {name: read(name, "survey") for name in BUILDINGS}
    for name in sys.argv[1:] or SETS:
        report(name, [survey for other, survey in surveys.items() if other[:3] != name[:3]])
