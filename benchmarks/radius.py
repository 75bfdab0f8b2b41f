"""Chooses the constants of the radius with one site at a time left out, and scores that site.

Each set is fitted whole, thinned, and with gaps cut in three ways. Walks are tracked once, and a
track's radius then changes in proportion to its scan's.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from scipy.optimize import minimize

from benchmarks.real_sets import SITES, Case, cases, thinned, with_gaps
from radiofix_estimator.constants import Calibration
from radiofix_estimator.core import Floats, Ints, Posterior
from radiofix_estimator.core.layout import NO_LAYOUT
from radiofix_estimator.methods.auto import Auto
from radiofix_estimator.tracking.locator import Locator
from radiofix_estimator.training.fitting import fit
from radiofix_estimator.training.held_out import HeldOut
from radiofix_schemas.progress import no_progress

CHOSEN = (
    *("error_slope", "spread_slope", "beyond", "spacing_power"),
    *("conformal_power", "extent_power", "unsurveyed_doubt"),
)
AIMS = {"whole": (0.94, 6.0), "gaps": (0.88, 1.0), "thin": (0.94, 1.0)}  # coverage, and its weight
MAX_WIDTH, WIDTH_WEIGHT = 3.6, 3.0  # in mean errors, with a whole survey
MAX_SCANS = 2_000  # held out, of a case


@dataclass(frozen=True)
class Tried:
    """What is needed to score any radius on one case."""

    site: str
    name: str
    kind: str
    held_out: HeldOut
    posterior: Posterior
    heard: Ints
    tracked: Floats  # the published radius over that of the scan alone
    error: Floats

    @classmethod
    def of(cls, site: str, case: Case, *, walks: bool) -> Self:
        """Fit and locate."""
        model = fit(case.survey)
        survey = case.survey.select(model.transmitters)
        held_out = HeldOut.of(NO_LAYOUT, survey, Auto, {}, 0, no_progress)
        rows = np.random.default_rng(0).permutation(len(held_out.scans))[:MAX_SCANS]
        parts = held_out.scans, held_out.as_recorded, held_out.degraded
        located = model.locate(case.test)
        fixes = Locator(model).locate(case.test, "track" if walks else "single")
        xy, radius = (np.array([f[part] for f in fixes], float) for part in (slice(2), 4))
        fixed = np.flatnonzero(located.fixed)
        return cls(
            site,
            case.name,
            case.kind if case.kind in AIMS else "whole",
            HeldOut(*(part.take(rows) for part in parts)),
            located.posterior.take(fixed),
            model.known(case.test).counts[fixed],
            (radius / located.radius95)[fixed],
            np.linalg.norm(xy - case.test.xy, axis=1)[fixed],
        )

    def radii(self, rule: Calibration) -> Floats:
        """As they would be published."""
        return self.tracked * self.held_out.radius(Auto, rule)(self.posterior, self.heard)

    def loss(self, rule: Calibration) -> float:
        """For covering too few, or being too wide. Both are smoothed, for the search."""
        radii, (aim, weight) = self.radii(rule), AIMS[self.kind]
        holds = np.mean(1 / (1 + (self.error / radii) ** 20))
        excess = np.log(radii.mean() / self.error.mean() / MAX_WIDTH) * (self.kind == "whole")
        short, wide = 0.01 * np.logaddexp(0, np.array([aim - holds, excess]) / 0.01)
        return (weight * short + WIDTH_WEIGHT * wide + 0.03 * excess) / len(SITES[self.site]) ** 0.5


def chosen(tried: list[Tried]) -> Calibration:
    """The constants that suit these cases best."""
    start = np.array([getattr(Calibration(), name) for name in CHOSEN])

    def rule(steps: Floats) -> Calibration:
        values = (start * np.exp(steps)).tolist()
        return replace(Calibration(), **dict(zip(CHOSEN, values, strict=True)))

    def loss(steps: Floats) -> float:
        return sum(one.loss(rule(steps)) for one in tried)

    return rule(minimize(loss, 0 * start, method="L-BFGS-B", options={"ftol": 1e-4}).x)


def main() -> None:
    """Print the choice on all sites, and each set's figures under the choice of the others."""
    tried = [
        Tried.of(site, case, walks=whole.kind == "walks")
        for site, names in SITES.items()
        for whole in (cases(name)[0] for name in names)
        for case in (whole, thinned(whole), *(with_gaps(whole, seed) for seed in (1, 2, 3)))
    ]
    best, rows = chosen(tried), []
    print("On all sites:", {name: round(getattr(best, name), 2) for name in CHOSEN})
    for site in SITES:
        rule = chosen([one for one in tried if one.site != site])
        for one in (one for one in tried if one.site == site):
            radii = one.radii(rule)
            figures = (one.error <= radii).mean(), radii.mean() / one.error.mean()
            rows.append((one.name, one.kind, *figures))
    table = pd.DataFrame(rows, columns=["set", "kind", "holds", "width"])
    table = table.pivot_table(index="set", columns="kind")
    print(pd.concat([table, table.agg(["mean", "min", "max"])]).round(3).to_string())


if __name__ == "__main__":
    main()
