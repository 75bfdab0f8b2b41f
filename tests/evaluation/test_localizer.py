import pickle

import numpy as np
import pandas as pd
import pytest
from joblib import parallel_config
from scipy import sparse
from sklearn.base import clone
from sklearn.impute import SimpleImputer
from sklearn.metrics import make_scorer, r2_score
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_val_predict, cross_val_score
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import radiofix
from radiofix import Localizer, NoFixWarning, mean_error
from tests.support.processes import run_radiofix

KNN = "knn:k=3"
PLACE = ["x", "y", "floor", "room"]


def split(table, place=PLACE):
    return table.drop(columns=PLACE, errors="ignore"), table[place]


@pytest.fixture(scope="module")
def fitted(table):
    return Localizer(KNN).fit(*split(table))


@pytest.fixture(scope="module")
def scans(later_table):
    return split(later_table)[0]


@pytest.fixture(scope="module")
def expected(survey, later):
    fixes = radiofix.locate(radiofix.fit(survey, KNN), later).iloc[::4]
    return fixes[PLACE].astype({"floor": int}).to_numpy().tolist()


def test_real_scans_get_the_fixes_of_the_command(shared, tmp_path):
    survey, test = (shared / f"data/lib1/{name}.csv.gz" for name in ("survey", "test"))
    run_radiofix("fit", survey, "-o", "model", cwd=tmp_path)
    run_radiofix("locate", "model", test, "-o", "fixes.csv", cwd=tmp_path)
    localizer = Localizer().fit(*split(pd.read_csv(survey), PLACE[:3]))
    scans, truth = split(pd.read_csv(test), PLACE[:3])
    fixes, found = pd.read_csv(tmp_path / "fixes.csv"), localizer.predict(scans)
    assert localizer.model_.id == radiofix.Model.load(tmp_path / "model").id
    assert found == pytest.approx(fixes[PLACE[:3]].to_numpy(), abs=1e-3)
    error = np.hypot(fixes.x - truth.x, fixes.y - truth.y).mean()
    assert (
        mean_error(truth, found) == pytest.approx(error) == pytest.approx(mean_error(truth, fixes))
    )


@pytest.mark.parametrize("marker", [np.nan, 100, 0, -110, -105, -200])
def test_arrays_and_markers_read_alike_in_a_batch_and_alone(table, scans, fitted, expected, marker):
    rssi, places = split(table)
    marked = scans[rssi.columns].fillna(marker).to_numpy()
    localizer = Localizer(KNN).fit(rssi.fillna(marker).to_numpy(), places.to_numpy())
    for each in (localizer, fitted):
        assert each.predict(marked).tolist() == expected
        assert each.predict(marked[:1]).tolist() == expected[:1]


def test_a_fill_that_only_the_survey_shows_holds_for_a_lone_scan(table, scans):
    rssi, places = (part.iloc[::2] for part in split(table))
    localizer = Localizer(KNN).fit(rssi.where(rssi > -75, -95), places)
    lone = scans.where(scans > -75).head(1)
    assert localizer.predict(lone.fillna(-95)).tolist() == localizer.predict(lone).tolist()


def test_columns_are_matched_by_name(fitted, scans, expected):
    shuffled = scans[scans.columns[::-1]].rename(columns=str.upper).assign(stranger=-50)
    assert fitted.predict(shuffled).tolist() == expected
    gone = scans.columns[:2]
    without = fitted.predict(scans.drop(columns=gone)).tolist()
    assert without == fitted.predict(scans.assign(**dict.fromkeys(gone, np.nan))).tolist()
    assert without != expected
    assert fitted.predict([scans.iloc[0].dropna().to_dict()]).tolist() == expected[:1]
    with pytest.raises(ValueError, match="Only DataFrames are matched by name"):
        fitted.predict(scans.to_numpy()[:, 2:])


def test_predictions_have_the_columns_and_units_of_y(table, scans, expected):
    own = pd.DataFrame({"Level": table.floor, "Y (cm)": 100 * table.y, "X (cm)": 100 * table.x})
    localizer = Localizer(KNN).fit(split(table)[0], own)
    found = localizer.predict(scans)
    assert localizer.score(scans, found) == 1
    wanted = np.array([[floor, 100 * y, 100 * x] for x, y, floor, _ in expected])
    assert found.dtype == float
    assert found == pytest.approx(wanted)
    assert mean_error(own, own.to_numpy() + np.array([7, 3, 4])) == pytest.approx(0.05)


def test_rooms_alone_are_classified(table, later_table, scans):
    number = {name: code for code, name in enumerate(table.room.unique())}
    localizer = Localizer(KNN).fit(split(table)[0], table.room.map(number).to_numpy())
    found, truth = localizer.predict(scans), later_table.room.map(number)
    assert found.dtype == int
    assert localizer.score(scans, truth) == (found == truth).mean() > 0.5


def test_a_scan_with_no_fix_counts_as_a_miss_and_is_told(table, later_table, scans, fitted):
    deaf = scans.copy()
    deaf.iloc[[0, -1]] = np.nan
    with pytest.warns(NoFixWarning, match=f"2 of {len(deaf)} scans"):
        found = fitted.predict(deaf)
    assert np.hypot(*(found[0, :2] - table[["x", "y"]].mean())) < 3
    assert found[0].tolist() in table[PLACE].to_numpy().tolist()
    assert mean_error(later_table[PLACE], found) > mean_error(
        later_table[PLACE], fitted.predict(scans)
    )
    fixes = fitted.locate(deaf)
    assert list(fixes.index[fixes.x.isna()]) == list(deaf.index[[0, -1]])
    strict = Localizer(KNN, no_fix="nan").fit(*split(table, PLACE[:3]))
    assert np.isnan(strict.predict(deaf)).sum(axis=1).tolist() == [3, *[0] * (len(deaf) - 2), 3]
    assert np.isnan(strict.predict([{}, {"stranger": -50}])).all()
    assert np.isnan(strict.score(deaf, later_table[PLACE[:3]]))


def test_cross_validation_agrees_with_evaluate(table):
    rssi, places = split(table)
    folds = {"cv": GroupKFold(2), "groups": table.groupby(["x", "y"]).ngroup()}
    errors = radiofix.evaluate(table, KNN, folds=folds["cv"], groups=folds["groups"]).errors
    with parallel_config("threading"):
        found = cross_val_predict(Localizer(KNN), rssi, places, n_jobs=2, **folds)
    assert found[:, :2].tolist() == errors[["x", "y"]].to_numpy().tolist()
    assert cross_val_score(Localizer(KNN), rssi, places, **folds) == pytest.approx(
        [r2_score(own[["true_x", "true_y"]], own[["x", "y"]]) for _, own in errors.groupby("fold")]
    )


@pytest.mark.slow
def test_a_search_reaches_into_the_method_from_other_processes(table, scans):
    search = GridSearchCV(
        make_pipeline(
            SimpleImputer(strategy="constant", fill_value=-110), Localizer(KNeighborsRegressor())
        ),
        {"localizer__method__n_neighbors": [60, 3]},
        scoring=make_scorer(mean_error, greater_is_better=False),
        cv=GroupKFold(2),
        n_jobs=2,
        error_score="raise",
    )
    with parallel_config("multiprocessing"):
        search.fit(*split(table), groups=table.groupby(["x", "y"]).ngroup())
    assert search.best_params_ == {"localizer__method__n_neighbors": 3}
    again = pickle.loads(pickle.dumps(search))  # noqa: S301
    assert again.predict(scans).tolist() == search.predict(scans).tolist()
    assert not hasattr(clone(search.best_estimator_[-1]), "model_")


def test_what_is_no_survey_is_refused_with_its_cause(table):
    rssi, places = split(table)
    for features, targets, cause in (
        (StandardScaler().fit_transform(rssi), places, "A scaler belongs inside the method"),
        (rssi, places.x.to_numpy(), "y has the columns x and y"),
        (rssi, places.assign(building=1), "column building"),
        (rssi, np.column_stack([places.x, places.y, np.arange(len(rssi)) / 9]), "heights"),
        (rssi, places.iloc[1:], "rows"),
        (rssi, places[["x", "y"]].mask(places.x == places.x[0]), "^row 0: x is empty"),
    ):
        with pytest.raises(ValueError, match=cause) as refusal:
            Localizer(KNN).fit(features, targets)
        assert "--" not in str(refusal.value)


class OnTheChecksData(Localizer):
    """Shifts numbers near 0 into dBm, and takes one target as x and y. It checks nothing itself."""

    def fit(self, features, y):
        targets = None if y is None else np.asarray(y)
        if targets is not None and targets.size == len(targets):
            targets = np.column_stack([targets, targets])
        return super().fit(in_dbm(features), targets)

    def locate(self, features):
        return super().locate(in_dbm(features))

    def predict(self, features):
        return super().predict(features)[:, :1]

    def score(self, features, y):
        return r2_score(y, self.predict(features))


def in_dbm(features):
    if sparse.issparse(features):
        shifted = features.tocsr(copy=True)
        shifted.data = in_dbm(shifted.data)
        return shifted.asformat(features.format)
    array = np.asarray(features)
    if array.dtype.kind == "c" or any(isinstance(value, dict) for value in array.flat):
        return features  # to be refused
    return (-60 + 30 * np.tanh(array.astype(float) / 3)).astype(array.dtype)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
def test_scikit_learns_own_checks():
    def failures(estimator):
        results = check_estimator(estimator, on_fail=None, on_skip=None)
        assert len(results) > 40
        return {one["check_name"]: one["exception"] for one in results if one["status"] == "failed"}

    for name, error in failures(Localizer("knn:k=1")).items():
        cause = str(error.__cause__ or error)
        assert "X holds RSSI in dBm" in cause or "y has the columns x and y" in cause, name
    failed = failures(OnTheChecksData("knn:k=1"))
    assert "y has the columns" in str(failed.pop("check_regressor_multioutput"))  # it gives five
    assert not failed
