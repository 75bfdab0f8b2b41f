"""scikit-learn's estimators and users' classes as methods, and folds of a user's own."""

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Ridge, RidgeClassifier
from sklearn.model_selection import GridSearchCV, GroupKFold, GroupShuffleSplit, KFold
from sklearn.multioutput import MultiOutputRegressor
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR

import radiofix
from radiofix import RadiofixError
from radiofix_estimator.methods.base import Places, Posterior
from radiofix_estimator.methods.knn import Knn

KNN = "knn:k=3"


class First(radiofix.Method):
    """Puts every scan at the survey's first place."""

    def __init__(self, places):
        self.places = places

    @classmethod
    def fit(cls, survey, settings, seed):
        return cls(Places.of(survey))

    def weigh(self, scans, offline, priors):
        return Posterior.at(self.places[[0] * len(scans)])


@pytest.fixture(scope="module")
def spot(table):
    return table.groupby(["x", "y"]).ngroup().to_numpy()


@pytest.mark.parametrize(
    ("estimator", "single", "imputes"),
    [
        (Ridge(), False, False),
        (make_pipeline(StandardScaler(), SVR(C=30)), True, False),
        (GridSearchCV(SVR(), {"C": [30]}, cv=2), True, False),
        (make_pipeline(SimpleImputer(), Ridge()), False, True),
    ],
)
def test_a_regressor_gives_what_it_would_alone(survey, later, estimator, single, imputes):
    errors = radiofix.evaluate(survey, estimator, test=later).errors
    assert not hasattr(estimator, "n_features_in_")  # only copies were fitted
    fill = np.nan if imputes else survey.levels.min() - 1
    alone = MultiOutputRegressor(estimator) if single else estimator
    alone.fit(survey.dense(fill), survey.xy)
    found = alone.predict(later.select(survey.transmitters).dense(fill))
    assert errors[["x", "y"]].to_numpy() == pytest.approx(found, abs=0.002)
    assert errors["floor_hit"].mean() > 0.9
    assert errors["radius_hit"].mean() > 0.9


def test_methods_are_named_in_the_results(survey, later):
    methods = [
        KNN,
        First,
        Ridge,
        Ridge(1e6),
        make_pipeline(StandardScaler(), KNeighborsRegressor()),
    ]
    result = radiofix.evaluate(survey, [*methods, radiofix.Localizer("nearest"), KNN], test=later)
    names = [KNN, "First", "Ridge", "Ridge (2)", "KNeighborsRegressor", "nearest"]
    assert list(result.summary.index) == names
    sweep = result.by_setting("Ridge", "alpha", [1, 1e6])
    assert sweep["mean"].tolist() == pytest.approx(result.summary["mean"][names[2:4]].tolist())
    with pytest.raises(RadiofixError, match='did you mean "alpha"'):
        result.by_setting("Ridge", "alfha", [1])


@pytest.mark.parametrize("classifier", [KNeighborsClassifier(3), RidgeClassifier()])
def test_a_classifier_learns_rooms(table, later_table, classifier):
    rooms = table.drop(columns=["x", "y"])
    fixes = radiofix.fit(rooms, classifier).locate(later_table)
    assert (fixes.room == later_table.room).mean() > 0.5
    with pytest.raises(RadiofixError, match="use a classifier"):
        radiofix.fit(rooms, Ridge())


def test_the_seed_reaches_an_estimator(survey, later):
    first, again, other = (
        radiofix.locate(radiofix.fit(survey, ExtraTreesRegressor(1), seed=seed), later)
        for seed in (0, 0, 1)
    )
    assert first.equals(again)
    assert not first.equals(other)


@pytest.mark.parametrize("method", [First, Ridge()])
def test_a_foreign_model_is_never_saved(survey, later_table, method, tmp_path):
    model = radiofix.fit(survey, method)
    assert model.locate(later_table).x.notna().all()
    (path := tmp_path / "site.model").write_bytes(b"earlier")
    with pytest.raises(RadiofixError, match="cannot be saved"):
        model.save(path)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"earlier"]
    with pytest.raises(RadiofixError, match="keeps no radio map"):
        radiofix.fit(survey, method, recent=later_table)


def test_a_class_of_ours_is_saved_like_its_name(survey):
    assert radiofix.fit(survey, Knn).id == radiofix.fit(survey, "knn").id


def test_what_is_no_method_is_refused(survey):
    for method, cause in (
        (StandardScaler(), "does not predict"),
        (dict, "not a subclass"),
        ([], "at least one"),
        (make_pipeline(radiofix.Localizer()), "the Localizer's method"),
    ):
        with pytest.raises(RadiofixError, match=cause):
            radiofix.evaluate(survey, method)


def test_every_form_of_folds_gives_the_same_errors(table, spot):
    pairs = list(GroupKFold(2).split(table, groups=spot))
    second = np.isin(table.index, pairs[1][1])
    first, *others = (
        radiofix.evaluate(table, KNN, **folds)
        for folds in (
            {"folds": GroupKFold(2), "groups": spot},
            {"folds": iter(pairs)},
            {"folds": [(second, ~second), (~second, second)]},
            {"folds": pd.Series(np.where(second, "Tuesday", "Monday"))},
        )
    )
    assert first.errors["fold"].tolist() == second.tolist()
    assert all(other.errors.equals(first.errors) for other in others)
    assert "flatters" not in first.describe()
    assert "flatters" in radiofix.evaluate(table, KNN, folds=KFold(2, shuffle=True)).describe()


@pytest.mark.parametrize("method", ["knn", KNeighborsRegressor()])
def test_nothing_is_learnt_from_rows_that_a_fold_does_not_name(table, spot, method):
    learn, test = np.flatnonzero(spot % 3 == 0), np.flatnonzero(spot % 3 == 1)
    spoilt = table.assign(x=table.x.where(spot % 3 == 0, table.x + 40))
    spoilt.iloc[np.flatnonzero(spot % 3 == 2), -1] = -120.0 + spot[spot % 3 == 2] % 15
    errors = radiofix.evaluate(spoilt, method, folds=[(learn, test)]).errors
    fixes = radiofix.fit(table.iloc[learn], method).locate(table.iloc[test])
    columns = ["x", "y", "radius95"]
    assert errors["scan"].tolist() == test.tolist()
    assert errors[columns].to_numpy().tolist() == fixes[columns].to_numpy().tolist()


def test_a_scan_may_be_tested_in_several_folds(table, spot):
    splitter = GroupShuffleSplit(3, test_size=0.5, random_state=0)
    result = radiofix.evaluate(table, [KNN, "nearest"], folds=splitter, groups=spot)
    tested = [sorted(test) for _, test in splitter.split(table, groups=spot)]
    own = result.errors.query("method == 'nearest'")
    assert own.groupby("fold")["scan"].agg(list).tolist() == tested
    means = result.summary["mean"]
    assert result.differences["difference"].item() == pytest.approx(means.max() - means.min())
    assert set(result.by_scans["scans"]) == {1, 2}


def test_folds_that_leak_or_do_not_fit_are_refused(table):
    rows = np.arange(len(table))
    for options, cause in (
        ({"folds": [(rows, rows[:5])]}, "would test 5 scans that it learns from"),
        ({"folds": [(rows[1:], [-1])]}, "must be from 0 to"),
        ({"folds": [(rows[:1], [len(rows)])]}, "must be from 0 to"),
        ({"folds": (rows[:9], rows[9:])}, "not a pair"),
        ({"folds": rows[1:] % 2}, "labels for"),
        ({"folds": 0 * rows}, "no scan to learn from"),
        ({"folds": "device"}, "none of the scans"),
        ({"folds": "flor"}, 'did you mean "floor"'),
        ({"folds": GroupKFold(2)}, "groups"),
        ({"folds": 3, "groups": rows}, "groups are for a splitter"),
        ({"folds": rows % 2, "test": table}, "not for a test file"),
    ):
        with pytest.raises(RadiofixError, match=cause):
            radiofix.evaluate(table, KNN, **options)
    with pytest.raises(RadiofixError, match="count scans"):  # the reader leaves a blank row out
        radiofix.evaluate(table.reindex([-1, *rows]), KNN, folds=[(rows[:9], rows[9:20])])
