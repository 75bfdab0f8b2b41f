"""radiofix as a scikit-learn estimator."""

# ruff: noqa: N803, N806 (scikit-learn calls its features X)

import re
import warnings
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from numbers import Integral
from os import PathLike
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils import check_array, check_random_state
from sklearn.utils.validation import check_is_fitted

from radiofix_estimator.api.columns import labelled_like
from radiofix_estimator.api.functions import fit
from radiofix_estimator.api.model import Model, locate
from radiofix_estimator.api.reading import (
    Rows,
    Targets,
    as_survey,
    as_table,
    has_names,
    read_rows,
    read_survey,
    shared_hints,
)
from radiofix_estimator.core import Floats, Scans
from radiofix_estimator.methods.choice import MethodLike
from radiofix_estimator.surveys import Hints, Source
from radiofix_estimator.surveys.cell_text import heading, transmitter_in_heading
from radiofix_estimator.surveys.labels import label_table
from radiofix_estimator.surveys.roles import LONGITUDES
from radiofix_estimator.surveys.rssi import SENTINELS, WEAKEST_USUAL
from radiofix_schemas.errors import RadiofixError
from radiofix_schemas.frames import Kind
from radiofix_schemas.names import transmitter_id

_FEW_ROWS = 20  # in fewer, how often a weak level occurs does not tell whether it is a fill
_ROUNDING = 0.01  # dB; a 32-bit float is read as its shortest decimal
_WHAT_X_HOLDS = (
    ". X holds RSSI in dBm, with NaN or a number named in not_heard for not heard. A scaler belongs"
    " inside the method, as in Localizer(make_pipeline(StandardScaler(), SVR()))"
)


class InputError(RadiofixError, ValueError):
    """Bad input, as the ValueError that scikit-learn's users expect."""


class NoFixWarning(UserWarning):
    """Some scans had no fix, and `predict` gave them the middle of the survey."""


class Localizer(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """Predicts where scans were made from their RSSI.

    `X` has a row for each scan and a column for each transmitter, in dBm. `y` has x and y, then
    any floor and room; or it is one column of rooms. `method`, `kind`, `positions` and `site_file`
    are those of `radiofix.fit`, and `not_heard` that of `radiofix.read_survey`.

    `predict` puts a scan with no fix in the middle of the survey, with a warning, so that a scorer
    counts it as a miss. With `no_fix="nan"` it gives NaN. The fitted model is `model_`.
    """

    def __init__(
        self,
        method: MethodLike = "auto",
        *,
        kind: Kind = "scan",
        positions: Source | None = None,
        site_file: str | PathLike[str] | None = None,
        not_heard: float | Collection[float] = (),
        no_fix: Literal["middle", "nan"] = "middle",
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.method = method
        self.kind = kind
        self.positions = positions
        self.site_file = site_file
        self.not_heard = not_heard
        self.no_fix = no_fix
        self.random_state = random_state

    def __sklearn_tags__(self) -> Any:  # noqa: ANN401 (scikit-learn has no types)
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        tags.target_tags.multi_output, tags.target_tags.single_output = True, False
        return tags

    def fit(self, X: Rows, y: Rows) -> Self:
        """Fit as `radiofix fit` does. A DataFrame may also have `time`, `device` and ranges."""
        if self.no_fix not in {"middle", "nan"}:
            raise InputError(f"no_fix is middle or nan, not {self.no_fix!r}")
        if y is None:
            raise InputError("Localizer requires y to be passed, but the target y is None")
        seed = self.random_state
        with _value_errors():
            table, targets = _table(X), Targets.of(y)
            survey = read_survey((table, targets.table), not_heard=self.not_heard)
            survey = as_survey(survey, shared_hints(self.site_file))
            model = fit(
                survey,
                method=self.method,
                kind=self.kind,
                seed=seed
                if isinstance(seed, Integral)
                else check_random_state(seed).randint(2**31),
                site_file=self.site_file,
                positions=self.positions,
            )
        self.model_ = Model.of(model, targets.examples)
        self.n_features_in_ = table.shape[1]
        if table.columns.inferred_type == "string":
            self.feature_names_in_ = table.columns.to_numpy(object)
        elif hasattr(self, "feature_names_in_"):  # from an earlier fit
            del self.feature_names_in_
        self._columns, self._roles = table.columns, [*targets.columns]
        self._flat = np.asarray(y, object).ndim == 1
        self._fills = [*Hints(not_heard=self.not_heard).markers, *_fills(table, survey)]
        self._weakest = survey.levels.min(initial=0)
        self._middle = labelled_like(_middle(survey), targets.examples).iloc[0]
        self._units = _units(survey, targets) if "x" in self._roles else None
        return self

    def locate(self, X: Rows) -> pd.DataFrame:
        """The table of `radiofix.locate`: in metres, with the radius, and empty with no fix."""
        check_is_fitted(self)
        with _value_errors():
            table = self._aligned(_table(X))
            fixes = locate(self.model_, self._scans(table), site_file=self.site_file)
        return labelled_like(fixes.set_axis(table.index), self.model_.examples)

    def predict(self, X: Rows) -> NDArray[Any]:
        """An array with the columns, units and labels of the `y` that was fitted."""
        fixes = self.locate(X)
        lost = fixes["x" if "x" in self._roles else "room"].isna().to_numpy()
        if lost.any() and self.no_fix == "middle":
            warnings.warn(
                f"{lost.sum():,} of {len(lost):,} scans have no fix, and are put in the middle of"
                ' the survey. Localizer(no_fix="nan") leaves them empty',
                NoFixWarning,
                stacklevel=2,
            )
        columns = {
            role: fixes[role].to_numpy(object, copy=True, na_value=np.nan) for role in self._roles
        }
        for role, values in columns.items() if self.no_fix == "middle" else ():
            values[lost & pd.isna(values)] = self._middle[role]
        answers = pd.DataFrame(columns).infer_objects()
        if self._units:
            origin, linear, own_origin = self._units
            answers[["x", "y"]] = (answers[["x", "y"]].to_numpy() - origin) @ linear + own_origin
        return answers.to_numpy()[:, 0] if self._flat else answers.to_numpy()

    def score(self, X: Rows, y: Rows, sample_weight: ArrayLike | None = None) -> float:
        """R² of x and y, as for any regressor; with rooms alone, the fraction that are right."""
        found = pd.DataFrame(self.predict(X), columns=self._roles)
        if not isinstance(y, pd.DataFrame):  # its columns are in the order of those fitted
            y = pd.DataFrame(np.asarray(y, object), columns=self._roles)
        truth = Targets.of(y)
        weight = np.ones(len(found)) if sample_weight is None else np.asarray(sample_weight)
        if "x" not in self._roles:
            own = truth.table[[truth.columns[role] for role in self._roles]]
            right = own.to_numpy(object, na_value=np.nan) == found.to_numpy(object)
            return float(np.average(right.all(axis=1), weights=weight))
        known = truth.xy.notna().all(axis=1).to_numpy()
        xy = found.loc[known, ["x", "y"]].to_numpy(float)
        if np.isnan(xy).any():
            return np.nan
        return float(r2_score(truth.xy[known], xy, sample_weight=weight[known]))

    def _aligned(self, table: pd.DataFrame) -> pd.DataFrame:
        """Columns go by name where both tables have names, and else by their order."""
        numbered = table.columns.inferred_type == "integer"  # as an array's columns were
        if not _is_unnamed(table.columns) and (numbered or not _is_unnamed(self._columns)):
            return table
        if table.shape[1] != self.n_features_in_:
            raise InputError(
                f"X has {table.shape[1]} features, but {type(self).__name__} is expecting"
                f" {self.n_features_in_} features as input. Only DataFrames are matched by name"
            )
        return table.set_axis(self._columns, axis=1)

    def _scans(self, table: pd.DataFrame) -> Scans:
        """The survey's fills hold here too, so that a scan reads the same alone as in a batch."""
        if len(table) >= _FEW_ROWS:
            return read_rows(table, not_heard=self._fills)
        scans = read_rows(table, not_heard=[0, *self._fills])  # with 0, no others are looked for
        return scans.keep((scans.levels > WEAKEST_USUAL) | (scans.levels >= self._weakest))


def mean_error(y_true: Rows, y_pred: Rows) -> float:
    """The mean horizontal distance in metres; NaN if any prediction is."""
    truth = Targets.of(y_true)
    if "x" not in truth.columns:
        raise InputError("y has rooms alone, so there is no distance. Score it by accuracy")
    true = truth.xy
    found = y_pred if isinstance(y_pred, pd.DataFrame) else pd.DataFrame(np.asarray(y_pred, object))
    if len(found) != len(true):
        raise InputError(f"y_true has {len(true):,} rows, but y_pred has {len(found):,}")
    if {*true} <= {*found}:
        found = found[true.columns]
    else:
        found = found.iloc[:, [[*truth.columns].index(role) for role in "xy"]]
    xy = np.vstack([true, found.to_numpy(float)])
    name, unit = heading(str(true.columns[0]))
    if unit or name in LONGITUDES:
        xy = read_rows(pd.DataFrame(xy, columns=true.columns).assign(unheard=np.nan)).xy
    true_xy, found_xy = np.split(xy, 2)
    return float(np.linalg.norm(found_xy - true_xy, axis=1)[~np.isnan(true_xy[:, 0])].mean())


@contextmanager
def _value_errors() -> Iterator[None]:
    """The reader's errors count a file's lines and advise options, which X and y do not have."""
    try:
        yield
    except RadiofixError as error:
        text = str(error)
        if found := re.match(r"DataFrame line (\d+): (.*?)(\. Pass --.*)?$", text):
            row, text = int(found[1]) - 2, found[2]
            text = f"row {row}: {text}" if row >= 0 else text
            text += _WHAT_X_HOLDS if re.search("RSSI|dBm|percent|heard", text) else ""
        raise InputError(text) from None


def _table(X: Rows) -> pd.DataFrame:
    if not has_names(X):
        X = check_array(X, accept_sparse="csr", ensure_all_finite="allow-nan", input_name="X")
    if not len(table := as_table(X)):
        raise InputError("X has no rows")
    return table


def _is_unnamed(columns: "pd.Index[Any]") -> bool:
    return len(columns) > 0 and columns.equals(pd.RangeIndex(len(columns)))


def _fills(table: pd.DataFrame, survey: Scans) -> list[float]:
    """The numbers in the transmitters' columns that the reader took for not heard."""
    numbers, heard, values = table.select_dtypes("number"), {*survey.transmitters}, set()
    for name, column in numbers.items():
        with suppress(RadiofixError):  # a heading that could be no id
            if transmitter_id(transmitter_in_heading(str(name))) in heard:
                values |= {*column.dropna().unique().tolist()}
    low, high = survey.levels.min(initial=0) - _ROUNDING, survey.levels.max(initial=-np.inf)
    return sorted(v for v in values - {*SENTINELS} if not low <= v <= high + _ROUNDING)


def _middle(survey: Scans) -> pd.DataFrame:
    """The place nearest to the mean of the scans' positions, or else the commonest room."""
    places = label_table(survey)
    if survey.has_xy.any():
        distance = np.linalg.norm(survey.xy - np.nanmean(survey.xy, axis=0), axis=1)
        return places.iloc[[int(np.nanargmin(distance))]]
    sizes = places.groupby(["floor", "room"], dropna=False)["room"].transform("size")
    return places.iloc[[int(sizes.argmax())]]


def _units(survey: Scans, targets: Targets) -> tuple[Floats, Floats, Floats] | None:
    """The affine map from metres back to the coordinates of `y`, if the reader converted those."""
    metres, own = survey.xy[survey.has_xy], targets.xy.to_numpy()[survey.has_xy]
    if np.allclose(metres, own, rtol=0, atol=1e-6):
        return None
    origin, own_origin = metres.mean(axis=0), own.mean(axis=0)
    return origin, np.linalg.lstsq(metres - origin, own - own_origin)[0], own_origin
