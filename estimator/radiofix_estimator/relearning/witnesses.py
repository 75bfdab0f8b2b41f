"""Which ids are still heard as their maps say. Such an id has not moved, whatever else is heard.

Each is judged where its map is strongest, since a transmitter that has moved is no longer loud
there, while two faint ones sound alike.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from radiofix_estimator.constants import Relearning
from radiofix_estimator.core import Bools, Floats, Ints
from radiofix_estimator.relearning.assignment import Assignment
from radiofix_estimator.relearning.prediction import agreement, left_out
from radiofix_estimator.relearning.sample import Sample
from radiofix_estimator.relearning.significance import OUTVOTED

_AUDIBLE = 0.3  # the rate at which a map must have its id heard, for a scan to be a witness
_CORE, _MIN_CORE = 0.25, 4  # of a map's visits, the loudest fraction, and at least so many
_CONFIRMS = 0.4  # of the readings that a visit should have, those that agree with the map
_MIN_WITNESSES = 2  # visits, since one may agree by chance


@dataclass(frozen=True, eq=False)
class Witnesses:
    """For each id, as (ids,). A visit is one device's scans at one place."""

    visits: Floats  # where its map is strongest
    confirming: Floats  # those of them in which it was heard as its map says

    @classmethod
    def of(
        cls,
        sample: Sample,
        assignment: Assignment,
        fold: Ints,
        rule: Relearning,
        outvoted: int = OUTVOTED,
    ) -> Self:
        """From `outvoted` devices on, the one that confirms an id most is left out: it may lie."""
        table = _readings(sample, assignment, fold, rule)
        visits = table.groupby(["id", "device", "place"], as_index=False).sum()
        rank = (visits.rssi / visits.expected).groupby(visits.id).rank(ascending=False)
        core = visits[
            rank <= np.maximum(_CORE * rank.groupby(visits.id).transform("size"), _MIN_CORE)
        ]
        core = core.assign(confirms=core.agreeing >= _CONFIRMS * core.expected)
        by_device = core.groupby(["id", "device"]).confirms.agg(["sum", "size"])
        if len(np.unique(sample.device)) >= outvoted:
            by_device = by_device.drop(by_device["sum"].groupby("id").idxmax().to_list())
        totals = by_device.groupby("id").sum().reindex(range(len(assignment.ids)), fill_value=0)
        return cls(totals["size"].to_numpy(float), totals["sum"].to_numpy(float))

    @property
    def enough(self) -> Bools:
        """The ids that the sample can test."""
        return self.visits >= _MIN_CORE

    def confirm(self, fraction: float) -> Bools:
        """The ids that are heard as their maps say in at least this fraction of their visits."""
        return np.asarray(self.confirming >= np.maximum(fraction * self.visits, _MIN_WITNESSES))


def _readings(sample: Sample, assignment: Assignment, fold: Ints, rule: Relearning) -> pd.DataFrame:
    """A row for each scan and id that it should have heard, weighted as the sample is."""
    scans, anchors, parts = sample.scans, assignment.anchors, []
    for run in left_out(scans, assignment, anchors, fold):
        ids = np.flatnonzero(anchors & (fold == run.fold))
        maps, heard = (
            assignment.maps[ids],
            scans.take(run.rows).select(np.take(assignment.ids, ids)),
        )
        rate, rssi = run.scale[:, None] * run.at.probability[:, maps], run.at.rssi[:, maps]
        residual = heard.dense(-np.inf) - run.offset[:, None] - assignment.gain[ids] - rssi
        row, column = at = np.nonzero((rate >= _AUDIBLE) & run.placed[:, None])
        scan = run.rows.start + row
        weight, expected = sample.weight[scan], sample.weight[scan] * np.minimum(rate[at], 1)
        columns = {
            "id": ids[column],
            "device": sample.device[scan],
            "place": sample.place[scan],
            "expected": expected,
            "rssi": expected * rssi[at],
            "agreeing": weight * agreement(residual[at], rule),
        }
        parts.append(pd.DataFrame(columns))
    return pd.concat(parts)
