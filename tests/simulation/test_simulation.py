from itertools import pairwise

import numpy as np
import pytest
import shapely

from radiofix.simulation import Building, Radio, StepCounter, Storey, Transmitter, Walker, office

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


def test_a_step_counter_is_wrong_by_little_and_silent_at_rest():
    radio, rng = office(), np.random.default_rng(0)
    counter, walker = StepCounter(rng), Walker(radio.building, rng)
    path = [walker.advance(1) for _ in range(600)]
    moves = np.array([counter.move(at) for at in path])[1:]
    true = np.diff([at[:2] for at in path], axis=0)
    resting = ~true.any(axis=1)
    assert not moves[resting].any()
    assert 0.1 < np.linalg.norm(moves - true) / np.linalg.norm(true) < 0.4


def test_ranges_are_to_one_floor_and_read_long_through_walls():
    radio, rng = office(), np.random.default_rng(0)
    at, own = radio.building.position(4, 3, "1"), radio.transmitters[:9]
    draws = [radio.ranges(at, rng) for _ in range(50)]
    assert [*draws[0]] == [one.id for one in own]
    excess = [
        np.mean([draw[one.id] for draw in draws]) - np.hypot(np.hypot(one.x - 4, one.y - 3), 1.5)
        for one in own
    ]
    assert abs(excess[0]) < 0.5 < np.mean(excess[1:])
