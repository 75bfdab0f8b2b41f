"""The error to expect of radios as they are placed, and where more would help."""

import numpy as np
import pytest

from radiofix_estimator.evaluation.planning import FloorPlanner
from radiofix_schemas.site import Floor
from radiofix_site.modelling.placement import plan_floor
from radiofix_site.plans.description import save_site
from tests.support import placed
from tests.support.dashboard import serving
from tests.support.hospital import area

SITE = placed.described(placed.block())
FLOOR = SITE.floors[0]


def test_more_radios_go_where_there_are_none_and_each_helps():
    west = FLOOR.model_copy(update={"transmitters": FLOOR.transmitters[:2]})
    one, three = (plan_floor(west, add) for add in (1, 3))
    assert one.added[0][0] > 15
    assert three.error_after < one.error_after < one.error == three.error


def test_an_empty_floor_is_planned_better_than_by_chance():
    plan = plan_floor(FLOOR.model_copy(update={"transmitters": []}), 5)
    cells, random = np.array(plan.cells)[:, :2], np.random.default_rng(0)
    by_chance = [FloorPlanner(cells).errors(random.choice(cells, 5)).mean() for _ in range(20)]
    assert plan.error_after < min(by_chance)


def test_a_floor_with_no_extent_has_no_plan():
    assert not plan_floor(Floor(name="1"), 2).cells


def test_a_long_corridor_has_a_plan():
    assert plan_floor(Floor(name="1", rooms=[area("Corridor", 0, 0, 400, 3)]), 2).added


def test_positions_in_millimetres_and_too_few_radios_are_told():
    radios = [one.model_copy(update={"x": one.x * 1e3}) for one in FLOOR.transmitters]
    far, few = (
        FLOOR.model_copy(update={"transmitters": own}) for own in (radios, FLOOR.transmitters[:2])
    )
    assert "in metres" in plan_floor(far).caveat
    assert "three places" in plan_floor(few).caveat
    assert plan_floor(FLOOR).caveat is None


def test_the_dashboard_gives_the_same(embedded, tmp_path):
    with serving(embedded.url, f"sqlite:///{tmp_path}/store.db") as served:
        save_site(served.store, SITE, {})
        answer = served.api.get("radios/plan", params={"floor": "1", "add": 1}).json()
        assert answer["error_after"] == pytest.approx(plan_floor(FLOOR, 1).error_after)
        assert served.api.get("radios/plan", params={"floor": "9"}).status_code == 404
