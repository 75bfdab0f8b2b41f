"""An evaluation, and the tables that can be drawn from it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import pandas as pd

from radiofix_estimator.evaluation import curves
from radiofix_estimator.evaluation.coverage import AreaStats, areas
from radiofix_estimator.evaluation.plan import SplitPlan
from radiofix_estimator.evaluation.scores import Measure, mean_interval, measure_of, summarise
from radiofix_estimator.evaluation.trial import Trial, run_trial
from radiofix_estimator.methods import setting_value
from radiofix_estimator.tracking.locator import Mode
from radiofix_schemas.progress import Progress


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    """Methods tested on the same scans. Each table is a DataFrame, in metres and fractions."""

    plan: SplitPlan
    mode: Mode
    trials: Mapping[str, Trial]  # by method, as it was written or named
    progress: Progress

    def __repr__(self) -> str:
        return f"{self.describe()}\n{self._shown().to_string()}"

    def _repr_html_(self) -> str:
        return f"<p>{self.describe()}</p>{self._shown().to_html()}"

    def _shown(self) -> pd.DataFrame:
        return self.summary.dropna(axis=1, how="all").round(3)

    def describe(self) -> str:
        """How the figures were found."""
        tracked = "" if self.mode == "single" else " Each device's scans were tracked."
        return self.plan.describe() + tracked

    @property
    def measure(self) -> Measure:
        """What methods are ranked by."""
        return measure_of(next(iter(self.trials.values())).scored)

    @property
    def best(self) -> str:
        """The method with the least mean error or, without coordinates, the most right rooms."""
        sign = 1 if self.measure == "error" else -1
        return min(self.trials, key=lambda name: sign * self._values(name).mean())

    @property
    def summary(self) -> pd.DataFrame:
        """A row for each method. `low` and `high` bound its measure with 95% confidence."""
        rows = {}
        for method, trial in self.trials.items():
            _, low, high = mean_interval(self._values(method), trial.scored["cluster"])
            rows[method] = summarise(trial.scored) | {
                "low": max(low, 0),
                "high": high if self.measure == "error" else min(high, 1),
                "ms_per_scan": 1000 * trial.scan_seconds,
                "fit_seconds": trial.fit_seconds,
            }
        table = pd.DataFrame.from_dict(rows, orient="index").rename_axis("method")
        if len(set(self.plan.survey.floor) | set(self.plan.test.floor)) < 2:
            table["floor_hit"] = float("nan")
        return table

    @property
    def differences(self) -> pd.DataFrame:
        """For each pair, `method` minus `against` on the same scans, with its 95% interval."""
        best = self.best
        ranked = sorted(self.trials, key=lambda name: name != best)
        cluster = self.trials[best].scored["cluster"]
        rows = [
            (method, against, *mean_interval(self._values(method) - self._values(against), cluster))
            for against, method in combinations(ranked, 2)
        ]
        return pd.DataFrame(rows, columns=["method", "against", "difference", "low", "high"])

    @property
    def errors(self) -> pd.DataFrame:
        """A row for each method and scan. `scan` counts the tested file's scans from 0."""
        return _stack({method: trial.scored for method, trial in self.trials.items()})

    @cached_property
    def areas(self) -> list[AreaStats]:
        """The site's areas under the best method, those that most need surveying first."""
        return areas(self.plan.survey, self.trials[self.best].scored)

    @property
    def by_scans(self) -> pd.DataFrame:
        """Error after 1 to n scans at a test point. It is empty if few points have several."""
        tables = {
            method: curves.by_scans(trial.scored.drop_duplicates("scan"))
            for method, trial in self.trials.items()
        }
        return _stack(tables).iloc[: None if self.mode == "single" else 0]

    @cached_property
    def by_transmitters(self) -> pd.DataFrame:
        """The measure with fewer transmitters: its mean, least and most over random subsets."""
        return _stack(
            {
                method: curves.by_transmitters(self.plan, trial, self.progress)
                for method, trial in self.trials.items()
            }
        )

    def by_setting(self, method: str, setting: str, values: Iterable[object]) -> pd.DataFrame:
        """Accuracy for each value of a setting, as in `by_setting("knn", "k", [1, 3, 6])`."""
        changes = [{setting: setting_value(v.strip()) if isinstance(v, str) else v} for v in values]
        if not (trial := self.trials.get(method)):
            first = f"{method}{',' if '=' in method else ':'}{setting}={changes[0][setting]}"
            trial = run_trial(self.plan, first, "single", self.progress)
        table = curves.by_setting(self.plan, trial, changes, self.progress)
        table.insert(0, "value", [change[setting] for change in changes])
        table.insert(0, "setting", setting)
        return _stack({method: table})

    def _values(self, method: str) -> "pd.Series[float]":
        return self.trials[method].scored[self.measure]


def _stack(tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(tables, names=["method"]).reset_index("method").reset_index(drop=True)
