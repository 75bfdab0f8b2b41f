"""Each fix's error against the ground truth, and summary statistics of those errors."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
import pandas as pd
from scipy import stats

from radiofix_estimator.core import Scans
from radiofix_estimator.core.fixes import Fix
from radiofix_estimator.surveys.labels import label_table

PERCENTILES = (50, 67, 90, 95)

Measure = Literal["error", "room_hit"]
"""What methods are ranked by: metres where there are coordinates, else the right room."""


def fix_table(fixes: Sequence[Fix]) -> pd.DataFrame:
    """A row for each fix, with NaN for what is not known."""
    types = {"x": float, "y": float, "floor": object, "room": object, "radius95": float}
    columns = {
        name: pd.Series([getattr(fix, name) for fix in fixes], dtype=kind)
        for name, kind in (types | {"outside": bool}).items()
    }
    return pd.DataFrame(columns)


def score_fixes(truth: Scans, fixes: Sequence[Fix]) -> pd.DataFrame:
    """Truth, fix, error and hits for each scan. A hit is 1 or 0, or NaN where it is unknown."""
    found = fix_table(fixes)
    true = label_table(truth)[["x", "y", "floor", "room"]]
    fixed = found["x"].notna() | found["room"].notna()
    error = ((found["x"] - true["x"]) ** 2 + (found["y"] - true["y"]) ** 2) ** 0.5
    floor_hit = _hits(found["floor"] == true["floor"], found["floor"].notna() & (truth.floor != ""))
    in_room = (found["room"] == true["room"]) & (floor_hit != 0)
    return pd.concat([true.add_prefix("true_"), found], axis=1).assign(
        fixed=fixed,
        error=error,
        floor_hit=floor_hit,
        room_hit=_hits(in_room, fixed & (truth.room != "") & found["room"].notna().any()),
        radius_hit=_hits(error <= found["radius95"], error.notna()),
    )


def measure_of(scored: pd.DataFrame) -> Measure:
    """The measure that these scans allow."""
    return "error" if scored["error"].notna().any() else "room_hit"


def summarise(scored: pd.DataFrame) -> dict[str, float]:
    """Errors in metres and hit rates, of the scans that got a fix; NaN where there is none."""
    error = scored["error"]
    return {
        "scans": len(scored),
        "no_fix": 1 - scored["fixed"].mean(),
        "mean": error.mean(),
        **{f"p{percent}": error.quantile(percent / 100) for percent in PERCENTILES},
        "floor_hit": scored["floor_hit"].mean(),
        "room_hit": scored["room_hit"].mean(),
        "radius_hit": scored["radius_hit"].mean(),
        "radius95": scored["radius95"].mean(),
    }


def mean_interval(
    values: "pd.Series[float]", cluster: "pd.Series[int]"
) -> tuple[float, float, float]:
    """A mean with its 95% confidence interval, counting each cluster as one observation.

    The variance is the cluster-robust G / (G − 1) × Σ (Σ residuals of a cluster)² / n².
    """
    mean, known = values.mean(), values.notna()
    sums = (values - mean)[known].groupby(cluster[known]).sum()
    if len(sums) < 2:
        return mean, np.nan, np.nan
    deviation = np.sqrt(len(sums) / (len(sums) - 1) * (sums**2).sum()) / known.sum()
    margin = stats.t.ppf(0.975, len(sums) - 1) * deviation
    return mean, mean - margin, mean + margin


def _hits(hit: "pd.Series[bool]", known: "pd.Series[bool]") -> "pd.Series[float]":
    return hit.astype(float).where(known)
