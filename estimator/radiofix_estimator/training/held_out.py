"""Cross-validation with errors like those of use: other spots, another device, another day."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from radiofix_estimator.constants import Calibration, Gridding
from radiofix_estimator.core import Bools, Places, Posterior, Scans
from radiofix_estimator.core.folds import nonempty_folds
from radiofix_estimator.core.layout import Layout
from radiofix_estimator.core.posterior import Located
from radiofix_estimator.methods.base import Method, Settings, batched_posterior
from radiofix_estimator.model.calibration import Radius, SurveyScale
from radiofix_estimator.model.summary import expected_accuracy
from radiofix_estimator.radio_map.cells import Cells, spacing
from radiofix_schemas.progress import Progress

_MIN_EXTENT = 0.5  # metres; in a smaller survey no held-out scan can err, so none checks a radius


@dataclass(frozen=True, eq=False)
class HeldOut:
    """Survey scans, in their order, each located by a fit that never saw its place or walk."""

    scans: Scans
    as_recorded: Posterior
    degraded: Posterior  # as another device might hear them on another day

    @classmethod
    def of(
        cls,
        layout: Layout,
        survey: Scans,
        method: type[Method],
        settings: Settings,
        seed: int,
        progress: Progress,
    ) -> Self | None:
        """None if the survey is too small to hold anything out."""
        splits = nonempty_folds(survey, seed)
        if not splits or np.ptp(survey.xy, axis=0).max() < _MIN_EXTENT:
            return None
        versions = survey, degrade(survey, np.random.default_rng(seed), Calibration())
        parts = []
        for done, (learn, test) in enumerate(splits):
            progress("Checking on held-out scans", done / len(splits))
            fitted = method.fit_in(layout, survey.take(learn), settings, seed)
            progress("Checking on held-out scans", (done + 0.5) / len(splits))
            parts.append([batched_posterior(fitted, each.take(test)) for each in versions])
        tested = np.concatenate([test for _, test in splits])
        order, codes = tested.argsort(), Places.join([Places.of(survey), layout.places])
        joined = [Posterior.join(each, codes).take(order) for each in zip(*parts, strict=True)]
        return cls(survey.take(tested[order]), *joined)

    def radius(self, method: type[Method], rule: Calibration) -> Radius:
        """Calibrated on the degraded scans that have coordinates."""
        error, recorded = (
            np.linalg.norm(each.best.xy - self.scans.xy, axis=1)
            for each in (self.degraded, self.as_recorded)
        )
        rows = np.flatnonzero(np.isfinite(self.degraded.spread + error + recorded))
        if not len(rows):
            return Radius()
        tested = self.degraded.take(rows), error[rows], self.scans.counts
        if not method.spread_transfers:
            return Radius.conformal(*tested, rule)
        return Radius.transferred(*tested, SurveyScale(recorded[rows].mean(), *self._size), rule)

    def expected(self, radius: Radius) -> dict[str, Any]:
        """The accuracy of the degraded scans. Rooms in use lie between theirs and the others'."""
        found, best = (
            expected_accuracy(self.scans, self.located(posterior, radius))
            for posterior in (self.degraded, self.as_recorded)
        )
        if "room_hit" in found:
            found["room_hit"] = round((found["room_hit"] + best["room_hit"]) / 2, 3)
        return found

    def located(self, posterior: Posterior, radius: Radius) -> Located:
        """One of the two posteriors, as a model with this radius would give it."""
        fixed: Bools = np.ones(len(self.scans), np.bool_)
        return Located(posterior, fixed, radius(posterior, self.scans.counts), ~fixed)

    @cached_property
    def _size(self) -> tuple[float, float]:
        """The survey's spacing and extent."""
        mapped = self.scans.take(self.scans.has_xy)
        return spacing(Cells.gather(mapped, Gridding.side).places), np.ptp(mapped.xy, axis=0).max()


def degrade(scans: Scans, random: np.random.Generator, rule: Calibration) -> Scans:
    """With an RSSI offset for each scan, noise on each reading, and some weak ones lost."""
    offsets = random.normal(0, rule.noise, len(scans))[scans.rows]
    levels = scans.levels + offsets + random.normal(0, rule.noise, len(offsets))
    kept = (random.random(len(levels)) >= rule.loss) | (levels > np.median(levels))
    kept |= scans.keep(kept).counts[scans.rows] == 0
    return replace(scans, levels=levels).keep(kept)
