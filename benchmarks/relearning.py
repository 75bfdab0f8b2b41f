"""How well unlabelled scans repair a model, on real scans with changes made to their ids and RSSI.

Run as `python -m benchmarks.relearning changes|rounds|parts [SET...]`. Half of a set's test walks
or places are the recent scans, and the other half is scored. Errors are over that with no change.
"""

import argparse
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from benchmarks.real_sets import CUT, Case, cases
from radiofix_estimator.core import Bools, Places, Scans
from radiofix_estimator.model import Model
from radiofix_estimator.relearning.relearn import relearn
from radiofix_estimator.training.fitting import fit

OTHERS = ("tut1", "tut2", "tut5", "tut6", "wifine", "mall", "library-month-14")
ROUNDS = 10
ROUND_SCANS = 1_000  # drawn afresh for each round, where a set has more

Alter = Callable[[Scans], Scans]


def halves(case: Case) -> tuple[Scans, Case]:
    """The recent scans, with no places, and the case that is scored."""
    test = case.test
    walks = np.unique(test.device, return_inverse=True)[1]
    recent = (walks if walks.any() else Places.of(test).distinct()[1]) % 2 == 0
    scans = test.take(recent)
    nowhere = np.full(len(scans), "", object)
    unlabelled = replace(scans, xy=scans.xy * np.nan, floor=nowhere, room=nowhere)
    return unlabelled, replace(case, test=test.take(~recent))


def renaming(names: dict[str, str]) -> Alter:
    """Gives some transmitters other ids."""
    return lambda scans: replace(
        scans, transmitters=tuple(names.get(name, name) for name in scans.transmitters)
    )


def shuffled(case: Case) -> list[str]:
    """The transmitters that the test scans hear."""
    heard = np.array(case.test.transmitters)[np.unique(case.test.columns)]
    return np.random.default_rng(1).permutation(heard).tolist()


def changes(case: Case) -> dict[str, Alter]:
    """70% get new ids, 20% swap places, 25% gain 8 dB, or 30% are removed."""
    names = shuffled(case)

    def first(fraction: float) -> list[str]:
        return names[: round(fraction * len(names))]

    def louder(scans: Scans) -> Scans:
        gain = 8 * np.isin(scans.transmitters, first(0.25))
        return replace(scans, levels=scans.levels + gain[scans.columns])

    movers = names[: 2 * max(len(first(0.1)), 1)]
    return {
        "none": lambda scans: scans,
        "replaced": renaming({name: f"new {name}" for name in first(0.7)}),
        "moved": renaming(dict(zip(movers, movers[::-1], strict=True))),
        "louder": louder,
        "removed": lambda scans: scans.select(names[len(first(0.3)) :]),
    }


def measure(model: Model, case: Case, alter: Alter = lambda scans: scans) -> tuple[float, float]:
    """The mean error, with the survey's centre for no fix, and the fraction within the radius."""
    located = model.locate(alter(case.test))
    best = located.posterior.best
    xy = np.where(located.fixed[:, None], best.xy, case.survey.xy.mean(axis=0))
    covered = np.linalg.norm(xy - case.test.xy, axis=1) <= located.radius95
    return case.errors(xy, best.floor_names).mean(), covered.mean()


def each_change(case: Case) -> str:
    """For each change, the error before and after relearning; then the least coverage after."""
    (recent, scored), model = halves(case), fit(case.survey)
    trials = [(model, case.survey, alter) for alter in changes(case).values()]
    # Added: a third of the transmitters came after the survey.
    names = shuffled(case)
    older = case.survey.select(sorted({*case.survey.transmitters} - {*names[: len(names) // 3]}))
    trials.append((fit(older), older, lambda scans: scans))
    plain, cells, covered = measure(model, scored)[0], [], []
    for before, survey, alter in trials:
        after = relearn(before, alter(recent), survey).update or before
        (was, _), (now, holds) = (measure(each, scored, alter) for each in (before, after))
        cells.append(f"{was / plain:6.2f}{now / plain:5.2f}")
        covered.append(holds)
    return f"{''.join(cells)}{min(covered):9.1%}"


def in_rounds(case: Case) -> str:
    """The error after ten rounds that each replace a tenth, and after ten that change nothing."""
    (recent, scored), first = halves(case), fit(case.survey)
    names = [*dict.fromkeys([*shuffled(case), *first.transmitters])]
    plain, cells = measure(first, scored)[0], []
    for changing in (True, False):
        model, random, updates = first, np.random.default_rng(0), 0
        for done in range(1, ROUNDS + 1):
            gone = [name for at, name in enumerate(names) if changing and at % ROUNDS < done]
            alter = renaming({name: f"new {name}" for name in gone})
            scans = recent.take(random.permutation(len(recent))[:ROUND_SCANS])
            update = relearn(model, alter(scans), case.survey, seed=done).update
            model, updates = update or model, updates + bool(update)
        error, covered = measure(model, scored, alter)
        cells.append(f"{error / plain:11.3f}{covered:8.1%}{updates:8}")
    return "".join(cells)


def parts(survey: Scans) -> Iterator[Callable[[Scans], Bools]]:
    """Tests for each floor, if there are several, and each half along either axis."""
    floors = np.unique(survey.floor)
    for floor in floors if len(floors) > 1 else ():
        yield lambda scans, floor=floor: scans.floor == floor
    for axis, middle in enumerate(np.median(survey.xy, axis=0)):
        yield lambda scans, axis=axis, middle=middle: scans.xy[:, axis] < middle
        yield lambda scans, axis=axis, middle=middle: scans.xy[:, axis] >= middle


def partly_surveyed(case: Case) -> str:
    """With each part alone surveyed and no change: the worst harm there, and the reports."""
    (recent, scored), harms, told = halves(case), [], 0
    for inside in parts(case.survey):
        survey, test = (scans.take(inside(scans)) for scans in (case.survey, scored.test))
        if len(test):
            model, part = fit(survey), replace(case, survey=survey, test=test)
            outcome = relearn(model, recent, survey)
            harms.append(measure(outcome.update or model, part)[0] / measure(model, part)[0])
            told += bool(outcome.needs_survey)
    return f"{len(harms):7}{max(harms):7.3f}{told:7}"


def main() -> None:
    """Print a line for each set."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["changes", "rounds", "parts"])
    parser.add_argument("sets", nargs="*", default=[*CUT, *OTHERS])
    options = parser.parse_args()
    if options.what == "changes":
        titles = "none", "replaced", "moved", "louder", "removed", "added"
        line, header = each_change, "".join(f"{title:>11}" for title in titles) + "  covered"
    elif options.what == "parts":
        line, header = partly_surveyed, "  parts  worst   told"
    else:
        titles = "replaced", "unchanged"
        line, header = in_rounds, "".join(f"{title:>11} covered updates" for title in titles)
    print(f"{'':17}{header}")
    for name in options.sets:
        print(f"{name:17}{line(cases(name)[0])}", flush=True)


if __name__ == "__main__":
    main()
