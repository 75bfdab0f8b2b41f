"""What a refit keeps of the active model, and when a grown survey goes live."""

from dataclasses import replace

import numpy as np
import pytest
from typer.testing import CliRunner

from radiofix.commands.surveys import app
from radiofix.simulation import office
from radiofix_estimator.core import Scans
from radiofix_estimator.surveys import to_frames
from radiofix_estimator.training.fitting import fit
from radiofix_site.modelling.fitting import refit
from radiofix_store import open_store

OFFICE = office().survey(np.random.default_rng(0), spacing=4.0, repeats=2)


@pytest.fixture
def store(tmp_path):
    with open_store(f"sqlite:///{tmp_path}/store.db") as opened:
        yield opened


def command(store, *options):
    return CliRunner().invoke(app, ["refit", "--store", store.database.name, *options])


@pytest.mark.parametrize(
    ("method", "given"),
    [
        ("auto:cell=4", {"cell": 4}),
        ("kernel:sigma=7.5,point=mode", {"sigma": 7.5, "point": "mode"}),
        ("propagation:law=linear,noise=5", {"law": "linear", "noise": 5}),
    ],
)
def test_given_settings_are_kept_from_one_refit_to_the_next(store, method, given):
    store.surveys.add(to_frames(OFFICE.take(OFFICE.floor == "1")))
    assert command(store, "--method", method).exit_code == 0
    assert refit(store, force=True).model.summary["given"] == given
    assert given.items() <= refit(store).model.summary["settings"].items()


def test_settings_that_were_chosen_or_are_not_on_record_are_chosen_afresh(store):
    store.surveys.add(to_frames(OFFICE))
    older = fit(OFFICE, "knn:k=37")
    store.models.push(
        replace(older, summary={k: v for k, v in older.summary.items() if k != "given"})
    )
    fitted = refit(store)
    assert fitted.active
    assert fitted.model.summary["settings"] == fit(OFFICE, "knn").summary["settings"]


def test_naming_the_method_drops_the_given_settings(store):
    store.surveys.add(to_frames(OFFICE))
    store.models.push(fit(OFFICE, "knn:k=37"))
    assert refit(store, method="knn").model.summary["settings"]["k"] != 37


def stay(seed, count, levels, **place):
    """Scans about these RSSI values, at one room or floor."""
    noisy = np.random.default_rng(seed).normal(levels, 3, (count, 2))
    return Scans.from_dense(noisy, "ab", **{name: [at] * count for name, at in place.items()})


def corridor(seed, start, end, *, repeats=1, shift=0, floor="", gain=0):
    """Scans at each metre of a corridor, with a transmitter beyond each end."""
    x = np.repeat(np.arange(start, end), repeats)
    levels = np.column_stack([-40 - x, -90 + x]) + gain
    noisy = np.random.default_rng(seed).normal(levels, 3)
    xy = np.column_stack([x + shift, np.zeros(len(x))])
    return Scans.from_dense(noisy, "ab", xy=xy, floor=[floor] * len(x))


def grow(store, old, new):
    store.surveys.add([frame for part in old for frame in to_frames(part)])
    refit(store, method="nearest")
    store.surveys.add(to_frames(new))
    first = store.models.active()
    result = command(store)
    return result.exit_code, store.models.active() != first, result.output


HOUSE = [stay(0, 200, [-40, -80], room="hall"), stay(1, 200, [-80, -40], room="den")]
GROUND = [corridor(0, 0, 10, repeats=20, floor="1")]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        pytest.param(HOUSE, stay(2, 60, [-43, -78], room="porch"), id="room"),
        pytest.param(GROUND, corridor(2, 10, 20, repeats=10, floor="1"), id="wing"),
        pytest.param(GROUND, corridor(2, 0, 10, repeats=6, floor="2", gain=-3), id="floor"),
    ],
)
def test_a_new_part_goes_live_though_the_old_ones_lose_a_little(store, old, new):
    status, live, output = grow(store, old, new)
    assert (status, live) == (0, True), output


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (HOUSE, stay(2, 200, [-40, -80], room="hal"), "the new room hal from hall"),
        (GROUND, corridor(2, 0, 10, repeats=20, floor="G"), "the new floor G from 1"),
        (GROUND, corridor(2, 0, 10, repeats=20, floor="1", shift=100), "check their coordinates"),
    ],
)
def test_an_old_part_under_a_new_label_is_refused_with_status_1(store, old, new, cause):
    status, live, output = grow(store, old, new)
    assert (status, live) == (1, False)
    assert cause in output
    assert command(store, "--force").exit_code == 0


def test_a_new_room_does_not_excuse_mislabelled_scans_of_the_old(store):
    store.surveys.add([frame for part in HOUSE for frame in to_frames(part)])
    refit(store, method="nearest")
    for part in (stay(2, 300, [-60, -60], room="porch"), stay(3, 100, [-40, -80], room="den")):
        store.surveys.add(to_frames(part))
    assert "right room in the parts surveyed before falls" in refit(store).comparison.verdict
