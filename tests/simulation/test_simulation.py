from itertools import pairwise

import numpy as np
import pytest
import shapely

from radiofix.simulation import Building, Radio, Storey, Transmitter, Walker, office

STEP = 0.25  # seconds


@pytest.fixture(scope="module")
def walk():
    walker = Walker(office().building, np.random.default_rng(1))
    return [walker.advance(STEP) for _ in range(4000)]


def test_a_seed_fixes_the_survey():
    first, again, other = (
        office(seed).survey(np.random.default_rng(0)).dense() for seed in (1, 1, 2)
    )
    np.testing.assert_array_equal(first, again)
    assert not np.array_equal(first, other, equal_nan=True)


def test_the_survey_reaches_every_room_and_agrees_with_the_site():
    radio = office()
    survey = radio.survey(np.random.default_rng(0), repeats=1)
    outlines = {
        (floor.name, room.name): shapely.Polygon(room.geometry.coordinates[0])
        for floor in radio.building.site.floors
        for room in floor.rooms
    }
    rooms = list(zip(survey.floor, survey.room, strict=True))
    assert set(rooms) == set(outlines)
    assert shapely.intersects_xy([outlines[room] for room in rooms], survey.xy).all()


def test_a_wall_weakens_a_signal_and_a_door_does_not():
    def level(rooms, x, y):
        building = Building(20, 10, [Storey("1", south=rooms, north={"c": 1})])
        radio = Radio(building, [Transmitter("ap", 5, 1, "1")])
        return radio.mean_levels(building.position(x, y, "1"))[0]

    hall, halves = {"a": 1}, {"a": 1, "b": 1}
    assert level(hall, 15, 1) - level(halves, 15, 1) == pytest.approx(4)
    assert level(halves, 5, 5) - level(hall, 5, 5) == pytest.approx(4)


def test_a_walker_never_jumps_or_crosses_a_wall(walk):
    building = office().building
    walls = {floor: shapely.MultiLineString(building.walls(floor)) for floor in building.floors}
    for here, there in pairwise(walk):
        step = shapely.LineString([here[:2], there[:2]])
        assert step.length <= 1.4 * STEP
        assert not step.intersects(walls[here.floor])


def test_a_walker_rests_visits_rooms_and_changes_floor_only_on_the_stairs(walk):
    steps = list(pairwise(walk))
    assert {here.room for here, there in steps if here.floor != there.floor} == {"Stairs"}
    assert len({at.room for at in walk}) > 8
    assert 0.2 < np.mean([here == there for here, there in steps]) < 0.8
