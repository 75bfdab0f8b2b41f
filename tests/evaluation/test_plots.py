import io

import numpy as np
import pytest
from matplotlib import pyplot as plt
from matplotlib.figure import Figure

import radiofix
from radiofix import RadiofixError

METHODS = ["knn:k=3", "nearest"]


@pytest.fixture(scope="module")
def result(survey, later):
    return radiofix.evaluate(survey, METHODS, test=later)


@pytest.fixture(scope="module")
def rooms(table):
    rooms = table.drop(columns=["x", "y"]).assign(room=table.room + " $\\oops$")
    return radiofix.evaluate(rooms, {"$\\oops$": "nearest"}, folds=2)


@pytest.fixture
def ax():
    return Figure().add_subplot()


@pytest.mark.parametrize("name", [name for name in dir(radiofix) if name.startswith("plot_")])
def test_a_plot_draws_on_the_axes_given_and_on_no_others(result, survey, ax, name):
    source = survey if "signal" in name or "loss" in name else result
    if "setting" in name:
        source = result.by_setting(METHODS[0], "k", [1, 2])
    figures = plt.get_fignums()
    assert getattr(radiofix, name)(source, ax=ax) is ax
    assert ax.has_data()
    assert ax.get_title()
    assert plt.get_fignums() == figures


def test_with_no_axes_pyplot_gets_a_figure(result):
    ax = radiofix.plot_error_cdf(result)
    assert ax.figure is plt.gcf()
    plt.close(ax.figure)
    medians = {line.get_label(): np.interp(0.5, *line.get_data()[::-1]) for line in ax.lines}
    assert medians == pytest.approx(result.summary["p50"].to_dict())


def test_arrows_are_of_the_method_and_floor_asked_for(result, ax):
    arrows = radiofix.plot_displacements(result, "nearest", floor=2, ax=ax).collections[2]
    drawn = np.column_stack([arrows.X, arrows.Y, arrows.X + arrows.U, arrows.Y + arrows.V])
    own = result.errors.query("method == 'nearest' and true_floor == '2'")
    scans = own[["true_x", "true_y", "x", "y"]].round(3).to_numpy().tolist()
    assert len(drawn) > 10
    assert all(arrow in scans for arrow in drawn.round(3).tolist())


def test_names_stay_text(rooms):
    figure = Figure()
    first, second, third = figure.subplots(3)
    radiofix.plot_room_confusion(rooms, ax=first)
    radiofix.plot_by_transmitters(rooms, ax=second)
    radiofix.plot_signal_by_room(rooms.plan.survey, ax=third)
    figure.savefig(io.BytesIO(), format="svg")  # which would fail on \oops as mathematics
    assert "$\\oops$" in first.get_yticklabels()[0].get_text()


def test_what_cannot_be_drawn_is_refused_before_a_figure_is_made(result, rooms):
    figures = plt.get_fignums()
    for plot in ("error_cdf", "error_histogram", "displacements", "survey_need"):
        with pytest.raises(RadiofixError, match="needs x and y"):
            getattr(radiofix, f"plot_{plot}")(rooms)
    with pytest.raises(RadiofixError, match="needs x and y"):
        radiofix.plot_signal_map(rooms.plan.survey)
    with pytest.raises(RadiofixError, match="repeated scans"):
        radiofix.plot_by_scans(rooms)
    with pytest.raises(RadiofixError, match='there are "1", "2"'):
        radiofix.plot_displacements(result, floor=7)
    with pytest.raises(RadiofixError, match="no such method"):
        radiofix.plot_error_histogram(result, "auto")
    assert plt.get_fignums() == figures
