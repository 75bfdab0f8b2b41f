"""Folds of a user's own: a scikit-learn splitter, pairs of rows, or a label for each scan."""

from collections.abc import Iterable
from typing import Any, Protocol, runtime_checkable

import numpy as np
import pandas as pd

from radiofix_estimator.core import Ints, Places, Scans
from radiofix_estimator.surveys.labels import label_table
from radiofix_schemas.errors import RadiofixError, unknown

_LABELS = ("device", "floor", "room")


@runtime_checkable
class Splitter(Protocol):
    """Such as scikit-learn's `GroupKFold`."""

    def split(self, rows: Any, classes: Any, groups: Any, /) -> Iterable[Any]: ...  # noqa: ANN401


PerScan = str | Iterable[Any]
"""A label for each scan, or the name of one that scans have."""
Folds = PerScan | Splitter


def given_folds(survey: Scans, folds: Folds, groups: PerScan | None) -> list[tuple[Ints, Ints]]:
    """The rows to learn from and the rows to test, which never overlap."""
    if is_splitter(folds):
        pairs = _split(survey, folds, None if groups is None else _codes(survey, groups, "groups"))
    elif not isinstance(folds, Iterable):
        raise RadiofixError(
            "folds is a number, a splitter, pairs of rows to learn from and to test, or a label"
            f" for each scan, not {folds!r:.40}"
        )
    else:
        pairs = [] if isinstance(folds, str) else list(folds)
        if isinstance(folds, str) or not any(map(pd.api.types.is_list_like, pairs)):
            fold = _codes(survey, folds if isinstance(folds, str) else pairs, "folds")
            pairs = [(fold != number, fold == number) for number in range(fold.max() + 1)]
    if not pairs:
        raise RadiofixError("folds is empty, or none of the scans has such a label")
    return [_checked(pair, number, len(survey)) for number, pair in enumerate(pairs)]


def is_splitter(folds: object) -> bool:
    """Text has a `split` too."""
    return isinstance(folds, Splitter) and not isinstance(folds, str)


def _split(survey: Scans, splitter: Any, groups: Ints | None) -> list[Any]:  # noqa: ANN401
    """A stratified splitter balances the rooms of each floor."""
    if groups is not None and (groups < 0).any():
        raise RadiofixError(f"{(groups < 0).sum():,} of the {len(groups):,} scans have no group")
    try:
        return list(splitter.split(survey.xy, Places.of(survey).room, groups))
    except ValueError as error:
        raise RadiofixError(f"{type(splitter).__name__} made no folds: {error}") from error


def _codes(survey: Scans, labels: PerScan, what: str) -> Ints:
    """A number for each scan's label, in their sorted order, or -1 where it has none."""
    if isinstance(labels, str):
        if labels not in _LABELS:
            raise unknown("label of scans", labels, _LABELS)
        labels = label_table(survey)[labels]
    codes = pd.factorize(pd.Series(list(labels), dtype=object), sort=True)[0]
    if len(codes) != len(survey):
        raise RadiofixError(f"{what} has {len(codes):,} labels for {len(survey):,} scans")
    return np.asarray(codes, np.int64)


def _checked(pair: Any, number: int, scans: int) -> tuple[Ints, Ints]:  # noqa: ANN401
    parts = [np.asarray(part) for part in pair] if pd.api.types.is_list_like(pair) else []
    if len(parts) != 2 or any(part.ndim != 1 for part in parts):
        raise RadiofixError(f"fold {number} is not a pair of rows to learn from and rows to test")
    learn, test = (np.flatnonzero(p) if p.dtype == bool and len(p) == scans else p for p in parts)
    for rows, use in (learn, "learn from"), (test, "test"):
        if not len(rows):
            raise RadiofixError(f"fold {number} has no scan to {use}")
        if rows.dtype.kind not in "iu" or rows.min() < 0 or rows.max() >= scans:
            raise RadiofixError(f"fold {number}: the rows to {use} must be from 0 to {scans - 1}")
    if len(both := np.intersect1d(learn, test)):
        raise RadiofixError(
            f"fold {number} would test {len(both):,} scans that it learns from, such as {both[0]}"
        )
    return np.sort(learn), np.unique(test)
