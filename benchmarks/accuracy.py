"""`fit` and `locate` with the default constants, on the public sets and on surveys cut from them.

Walks are tracked. `benchmarks.constants` gives the same table with each site left out.
"""

from collections.abc import Mapping
from dataclasses import replace
from unittest import mock

import numpy as np
import pandas as pd

from benchmarks.real_sets import SITES, Case, cases
from radiofix_estimator.constants import Constants
from radiofix_estimator.methods.auto import Auto
from radiofix_estimator.model import Model
from radiofix_estimator.tracking.locator import Locator
from radiofix_estimator.training.fitting import fit


def scored(model: Model, case: Case, *, tracked: bool) -> pd.DataFrame:
    """For each test scan that gets a fix: its errors in 3D and 2D, radius, and floor hit."""
    fixes = Locator(model).locate(case.test, "track" if tracked else "single")
    xy, floors = np.array([fix[:2] for fix in fixes], float), np.array([f.floor for f in fixes])
    table = {
        "error": case.errors(xy, floors),
        "flat": np.linalg.norm(xy - case.test.xy, axis=1),
        "radius": np.array([fix.radius95 for fix in fixes], float),
        "floor": floors == case.test.floor,
    }
    return pd.DataFrame(table).dropna()


def figures(site: str, name: str) -> list[dict]:
    """A row for each of a set's cases. That of a cut survey is a ratio to the whole survey."""
    whole, rows = cases(name)[0], []
    tracked, models = whole.kind == "walks", [fit(case.survey) for case in cases(name)]
    for case, model in zip(cases(name), models, strict=True):
        table, reference = scored(model, case, tracked=tracked), case.reference
        if case is not whole:
            reference = scored(
                models[0], replace(whole, test=case.test), tracked=tracked
            ).error.mean()
        rows.append(
            {
                "site": site,
                "set": name,
                "kind": case.kind,
                "error": table.error.mean(),
                "ratio": table.error.mean() / reference,
                "p90": table.error.quantile(0.9),
                "floor": table.floor.mean(),
                "radius": table.radius.mean(),
                "holds": (table.flat <= table.radius).mean(),
                "width": table.radius.mean() / table.error.mean(),
                "promised": model.summary["expected"]["mean"],
            }
        )
    return rows


def report(constants: Mapping[str, Constants]) -> None:
    """Print the table, fitting each site with its own constants."""
    rows = []
    for site, names in SITES.items():
        with mock.patch.object(Auto, "constants", constants[site]):
            rows += [row for name in names for row in figures(site, name)]
    table = pd.DataFrame(rows).sort_values(["kind", "set"]).drop(columns="site")
    print(table.round(3).to_string(index=False))
    for kind, part in table.groupby("kind"):
        print(
            f"{kind}: ratio {np.exp(np.log(part.ratio).mean()):.3f}, holds {part.holds.mean():.3f}"
            f" and at least {part.holds.min():.3f}, width {part.width.mean():.2f}"
        )


if __name__ == "__main__":
    report(dict.fromkeys(SITES, Constants()))
