"""The train and test splits of an evaluation. Every method gets the same ones."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np

from radiofix_estimator.core import Ints, Places, Scans, Texts
from radiofix_estimator.core.folds import folds, groups, rank_in_group
from radiofix_estimator.core.layout import NO_LAYOUT, Layout
from radiofix_schemas.errors import RadiofixError
from radiofix_schemas.names import name_key

MAX_LEFT_OUT = 2_000  # leave-one-out fits once for each scan, so a larger survey is sampled
FOLDS = 5
ENOUGH_TESTED = 6_000  # scans; by default, folds beyond these are not worth a fit each
RUN_SCANS = 10  # successive scans in a room, taken as one observation by confidence intervals

Protocol = Literal["test", "cross-validation", "leave-one-out"]


@dataclass(frozen=True, eq=False)
class SplitPlan:
    """Each fold names rows of `test`. If that is the survey itself, they are not learnt from."""

    protocol: Protocol
    survey: Scans
    test: Scans
    folds: list[Ints]
    seed: int
    layout: Layout = NO_LAYOUT  # known to every fit
    learnt: list[Ints] | None = None  # for each of a user's own folds, the rows to learn from

    @classmethod
    def on_test(cls, survey: Scans, test: Scans, seed: int) -> Self:
        """Learn from the whole survey, and test on other scans."""
        if not survey.ids & test.ids:
            raise RadiofixError("the test scans have no transmitter in common with the survey")
        test = replace(
            test,
            floor=_spelt_like(test.floor, survey.floor),
            room=_spelt_like(test.room, survey.room),
        )
        rooms = (survey.room != "").any() and (test.room != "").any()
        if not rooms and not (survey.has_xy.any() and test.has_xy.any()):
            raise RadiofixError("the survey and the test scans must both have x and y, or rooms")
        return cls("test", survey, test, [np.arange(len(test))], seed)

    @classmethod
    def cross_validation(cls, survey: Scans, count: int | None, seed: int) -> Self:
        """Hold out whole places or walks. With no `count`, a large survey skips some folds."""
        held_out = [test for _, test in folds(survey, count or FOLDS, seed)]
        if count is None:
            tested = np.cumsum([len(rows) for rows in held_out])
            held_out = held_out[: int(np.searchsorted(tested, ENOUGH_TESTED)) + 1]
        if not held_out:
            raise RadiofixError("the survey is too small to hold scans out. Give a test file")
        return cls("cross-validation", survey, survey, held_out, seed)

    @classmethod
    def given(cls, survey: Scans, pairs: list[tuple[Ints, Ints]], seed: int) -> Self:
        """Learn from the first rows of each pair, and test the second."""
        learnt, tested = map(list, zip(*pairs, strict=True))
        return cls("cross-validation", survey, survey, tested, seed, learnt=learnt)

    @classmethod
    def leave_one_out(cls, survey: Scans, seed: int) -> Self:
        """Hold out one scan at a time, as Brunato and Kiss Kalló did."""
        if len(survey) < 2:
            raise RadiofixError("the survey is too small to hold scans out. Give a test file")
        rows = np.random.default_rng(seed).permutation(len(survey))[:MAX_LEFT_OUT]
        return cls("leave-one-out", survey, survey, list(np.sort(rows)[:, None]), seed)

    def splits(self) -> Iterator[tuple[Scans, Ints]]:
        """For each fold, the scans to learn from and the rows to test."""
        every = np.arange(len(self.survey))
        for fold, rows in enumerate(self.folds):
            others = every if self.protocol == "test" else np.delete(every, rows)
            yield self.survey.take(self.learnt[fold] if self.learnt else others), rows

    def describe(self) -> str:
        """How the figures were found, and what to beware of."""
        tested = sum(map(len, self.folds))
        if self.protocol == "test":
            return f"Fitted on {len(self.survey):,} survey scans, tested on {tested:,} others."
        if self.protocol == "leave-one-out":
            _, place = Places.of(self.survey).distinct()
            repeats = (np.bincount(place)[place] > 1).mean()
            return (
                f"Leave-one-out on {tested:,} of {len(self.survey):,} scans, with settings and "
                "radius from the whole survey. This flatters when scans repeat at a place or "
                f"follow each other on a walk; here {repeats:.0%} share their place with another."
            )
        if self.learnt:
            return self._describe_given(self.learnt)
        part = f" of {len(self.survey):,}" if tested < len(self.survey) else ""
        opening = (
            f"Cross-validation on {tested:,}{part} scans in {len(self.folds)} folds, holding out"
        )
        if self.survey.has_xy.any():
            return f"{opening} whole places or walks, with settings tuned inside each fold."
        return (
            f"{opening} runs of each room's scans. Scans of one visit are alike, so test on a "
            "later visit for a stricter figure."
        )

    def _describe_given(self, learnt: list[Ints]) -> str:
        spots = np.column_stack([clusters(self.survey), Places.of(self.survey).floor])
        group = np.unique(spots, axis=0, return_inverse=True)[1]
        pairs = zip(learnt, self.folds, strict=True)
        alike = np.concatenate([np.isin(group[test], group[learn]) for learn, test in pairs]).mean()
        text = (
            f"Cross-validation on {len(np.unique(np.concatenate(self.folds))):,} of"
            f" {len(self.survey):,} scans in the {len(self.folds)} folds given, with settings"
            " tuned inside each."
        )
        if round(alike, 2):
            text += (
                f" {alike:.0%} of the tested scans share their spot or stretch of a walk with one"
                " that was learnt from, which flatters if they were made together."
            )
        return text


def clusters(scans: Scans) -> Ints:
    """A number shared by scans whose errors are alike: a place, a stretch of walk, or a run."""
    group = groups(scans)
    step = rank_in_group(group, np.lexsort((scans.time, group)))
    return np.where(scans.has_xy, group, group + len(scans) * (step // RUN_SCANS))


def _spelt_like(names: Texts, usual: Texts) -> Texts:
    spelling = {name_key(name): name for name in sorted(set(usual))}
    return np.array([spelling.get(name_key(name), name) for name in names], object)
