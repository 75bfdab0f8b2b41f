"""The map beyond the surveyed spots, on the simulated office: gaps, drawings and positions."""

from dataclasses import replace

import numpy as np
import pytest
import shapely

import radiofix
from radiofix_estimator.constants import Constants
from radiofix_estimator.core import Scans
from radiofix_estimator.core.layout import NO_LAYOUT, Layout
from radiofix_estimator.methods.auto import Auto
from radiofix_estimator.model.summary import describe
from radiofix_estimator.radio_map import mapping
from radiofix_estimator.radio_map.storeys import storeys
from radiofix_estimator.training.fitting import fit
from radiofix_schemas.prior import Prior

pytestmark = pytest.mark.slow


def errors(model, scans):
    return np.linalg.norm(model.locate(scans).posterior.best.xy - scans.xy, axis=1)


def between(scans, low, high):
    return (low < scans.xy[:, 0]) & (scans.xy[:, 0] < high)


@pytest.fixture(scope="module")
def positions(radio):
    return {each.id: (each.x, each.y, each.floor) for each in radio.transmitters}


def test_a_device_in_a_gap_is_placed_in_it_on_the_right_floor(model, survey, scans):
    gapped = fit(survey.take(~(between(survey, 9, 23) & (survey.floor == "2"))))
    inside = scans.take(between(scans, 12, 20) & (scans.floor == "2"))
    located = gapped.locate(inside)
    best = located.posterior.best
    assert between(best, 9, 23).mean() > 0.9
    assert (best.floor_names == "2").mean() > 0.9
    assert (errors(gapped, inside) <= located.radius95).mean() > 0.9
    assert located.radius95.mean() > 1.3 * model.locate(inside).radius95.mean()
    assert not located.outside.any()


@pytest.mark.parametrize("drawn", ["rooms", "walkable"])
def test_what_is_drawn_is_mapped_though_the_survey_stops_short(survey, scans, positions, drawn):
    west, east = survey.take(between(survey, -1, 16)), scans.take(between(scans, 24, 40))
    whole = shapely.box(0, 0, 32, 16)
    areas = {(f, "Hall"): whole for f in "12"} if drawn == "rooms" else dict.fromkeys("12", whole)
    plain, mapped = fit(west), fit(west, layout=Layout(**{drawn: areas}))
    assert errors(mapped, east).mean() < 0.8 * errors(plain, east).mean()
    placed = fit(west, layout=Layout(positions, **{drawn: areas}))
    assert errors(placed, east).mean() < 0.8 * errors(mapped, east).mean()


def test_no_cell_is_added_off_walkable_ground(survey):
    ground = shapely.box(0, 0, 10, 16)
    grid = mapping.Grid.lay(
        survey.take(slice(0, None, 90)), Layout(walkable={"1": ground}), Constants()
    )
    added = grid.places[(grid.source < 0) & (grid.places.floor_names == "1")]
    assert len(added) > 10
    assert shapely.contains_xy(ground, added.xy).all()


def test_none_ten_or_all_points_are_one_method_and_each_is_better(survey, scans, positions):
    spots = np.unique(survey.xy, axis=0)
    spots = spots[np.random.default_rng(0).permutation(len(spots))[:5]]
    ten = survey.take((survey.xy[:, None] == spots).all(axis=2).any(axis=1))
    models = [fit(each, layout=Layout(positions)) for each in (survey.take([]), ten, survey)]
    none, few, every = (errors(model, scans).mean() for model in models)
    assert every < few < none < 4
    assert few < 0.7 * errors(fit(ten), scans).mean()
    for model in models:
        located = model.locate(scans)
        assert (located.posterior.best.floor_names == scans.floor).mean() > 0.9
        assert (errors(model, scans) <= located.radius95).mean() > 0.9
        assert located.radius95.mean() < 6 * errors(model, scans).mean()
        assert located.outside.mean() < 0.01


def test_a_file_of_positions_is_enough_and_names_the_rooms(tmp_path):
    path = tmp_path / "receivers.csv"
    path.write_text("id,x,y,room\na,0,0,Hall\nb,8,0,Den\nc,0,8,Shed\nd,8,8,Loft\n")
    radiofix.fit(path, kind="heard").save(tmp_path / "site.model")
    fix = radiofix.locate(tmp_path / "site.model", {"a": -80, "b": -58, "c": -86, "d": -80}).iloc[0]
    assert fix.room == "Den"
    assert np.hypot(fix.x - 8, fix.y) < 3


def test_a_placed_transmitter_counts_though_the_survey_never_heard_it(survey, positions):
    unheard, *others = survey.transmitters
    model = fit(survey.select(others), layout=Layout(positions))
    assert unheard in model.transmitters
    assert not model.summary["dropped"]


def campus(survey, copies):
    readings = [survey.readings(row) for row in range(len(survey))]
    return Scans.from_readings(
        [
            {f"{name}{'+' * n}": v for name, v in one.items()}
            for n in range(copies)
            for one in readings
        ],
        xy=np.vstack([survey.xy + np.array([1000 * n, 0]) for n in range(copies)]),
        floor=np.tile(survey.floor, copies),
    )


@pytest.mark.slow
def test_a_campus_keeps_its_resolution_and_its_map_grows_in_step(survey, scans):
    sparse = survey.take(slice(0, None, 3))
    two, many = (Auto.fit(campus(sparse, copies), {}, 0) for copies in (2, 20))
    assert len(many.database.places) > 5_000
    assert many.database.radio_map.rssi.size < 11 * two.database.radio_map.rssi.size

    def error(method, copies):
        names = campus(sparse, copies).transmitters
        offline = np.zeros(len(names), np.bool_)
        best = method.weigh(scans.select(names), offline, None).best
        return np.linalg.norm(best.xy - scans.xy, axis=1).mean()

    assert error(many, 20) < 1.03 * error(Auto.fit(sparse, {}, 0), 1)


@pytest.mark.slow
def test_past_the_limit_cells_grow_until_they_are_few_enough(monkeypatch):
    monkeypatch.setattr(mapping, "_MAX_CELLS", 2_000)
    xy = np.random.default_rng(0).uniform(0, 300, (3000, 2))
    grid = mapping.Grid.lay(
        Scans.from_readings([{"a": -60}] * len(xy), xy=xy), NO_LAYOUT, Constants()
    )
    assert 1_000 < len(grid.places) <= 2_000
    assert np.abs(grid.surveyed.places.xy[grid.surveyed.of_scan] - xy).max() < 15


def test_a_prior_reaches_blocks_that_the_search_would_pass_over(survey, scans):
    method = Auto.fit(survey, {}, 0)
    method = replace(method, database=replace(method.database, block_count=1))
    scan = scans.take(between(scans, 0, 4) & (scans.floor == "1")).take([0])
    prior = Prior.model_validate(
        {"places": [{"x": 12, "y": 4, "radius": 2, "floor": "1", "weight": 1e9}]}
    )
    best = method.weigh(scan, np.zeros(len(scan.transmitters), np.bool_), [prior]).best
    assert np.linalg.norm(best.xy[0] - (12, 4)) < 2


def test_floors_with_names_are_put_in_order_by_what_they_hear():
    names = ["cellar", "ground", "mezzanine", "upstairs", "attic"]
    readings = [{f"t{n + step}": -60 for step in (-1, 0, 1)} for n in range(len(names))]
    floors = tuple(sorted(names))
    order = storeys(floors, Scans.from_readings(readings, floor=names))
    assert [floors[code] for code in order.argsort()] in (names, names[::-1])
    assert storeys(("-1", "10", "2"), Scans.from_readings([])).tolist() == [0, 2, 1]


@pytest.mark.parametrize(
    "xy",
    [[(0, 0)], [(0, 0)] * 3, [(0, 0), (1e-9, 0)], [(0, 0), (5e6, 5e6)], [(n, n) for n in range(9)]],
    ids=["one scan", "one point", "a hair apart", "a continent apart", "a line"],
)
def test_an_odd_survey_gives_a_finite_map(xy):
    survey = Scans.from_readings([{"a": -50 - n, "b": -70} for n in range(len(xy))], xy=xy)
    located = fit(survey).locate(survey)
    assert np.isfinite(located.posterior.best.xy).all()
    assert np.isfinite(located.radius95).all()


@pytest.mark.parametrize("y", [8, 9, 10, 11, 12])
def test_a_narrow_corridor_is_mapped_wherever_it_is_drawn(survey, y):
    ground = shapely.box(0, 0, 32, 16) | shapely.box(32, y, 90, y + 1.8)
    added = mapping.Grid.lay(survey, Layout(walkable={"1": ground}), Constants()).places
    along = np.sort(added.xy[(added.floor_names == "1") & (added.xy[:, 0] > 32), 0])
    assert np.diff([32, *along, 90]).max() < 6


def test_a_fix_lies_on_the_floor_that_it_names_though_another_is_far_off(survey, scans):
    apart = replace(survey, xy=survey.xy + np.outer(survey.floor == "2", [2000, 0]))
    short = scans.keep(np.random.default_rng(0).random(len(scans.levels)) < 0.25)
    best = fit(apart).locate(short.take(short.counts > 0)).posterior.best
    assert (np.abs(best.xy[:, 0] - 16 - 2000 * (best.floor_names == "2")) < 27).all()


def test_scans_with_only_a_room_do_not_shrink_the_radius_of_a_mapped_one(model, survey, scans):
    extra = np.flatnonzero((survey.room == survey.room[0]) & (survey.floor == survey.floor[0]))
    both = survey.take(np.concatenate([np.arange(len(survey)), np.tile(extra, 4)]))
    both.xy[len(survey) :] = np.nan
    there = scans.take((scans.room == survey.room[0]) & (scans.floor == survey.floor[0]))
    usual = model.locate(there).radius95.mean()
    assert fit(both).locate(there).radius95.mean() == pytest.approx(usual, rel=0.1)


def test_a_survey_of_a_town_gets_a_few_cells_for_each_point():
    xy = np.random.default_rng(0).uniform(0, 3000, (300, 2))
    town = Scans.from_readings([{"a": -60}] * len(xy), xy=xy)
    assert 2 * len(xy) < len(mapping.Grid.lay(town, NO_LAYOUT, Constants()).places) < 25 * len(xy)


def test_fit_says_that_positions_are_of_no_use_to_rooms_alone(survey, positions):
    model = fit(replace(survey, xy=survey.xy * np.nan), layout=Layout(positions))
    assert "positions are not, since the survey has no coordinates" in "".join(describe(model))
