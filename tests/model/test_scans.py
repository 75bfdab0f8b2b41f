import numpy as np

from radiofix_estimator.core.places import Places
from radiofix_estimator.core.scans import Scans

READINGS = [{"b": -50.0, "a": -60.0}, {}, {"c": -70.0}]


def readings(scans):
    return [scans.readings(row) for row in range(len(scans))]


def test_readings_and_a_dense_matrix_make_the_same_scans():
    scans = Scans.from_readings(READINGS)
    assert scans.dense(0).tolist() == [[-60, -50, 0], [0, 0, 0], [0, 0, -70]]
    assert readings(Scans.from_dense(scans.dense(), scans.transmitters)) == READINGS


def test_rows_are_taken_with_their_labels():
    scans = Scans.from_readings(READINGS, room=["hall", None, "den"], time=[1, 2, 3])
    taken = scans.take([2, 1, 2])
    assert readings(taken) == [READINGS[2], {}, READINGS[2]]
    assert taken.room.tolist() == ["den", "", "den"]
    assert taken.time.tolist() == [3, 2, 3]
    assert len(scans.take([])) == 0


def test_selecting_transmitters_reorders_adds_and_leaves_out():
    selected = Scans.from_readings(READINGS).select(["c", "new", "a"])
    assert selected.dense(0).tolist() == [[0, 0, -60], [0, 0, 0], [-70, 0, 0]]


def test_a_room_is_known_by_its_floor_and_name():
    scans = Scans.from_readings([{}] * 3, floor=["1", "2", "1"], room=["kitchen"] * 3)
    places, which = Places.of(scans).distinct()
    assert places.rooms == (("1", "kitchen"), ("2", "kitchen"))
    assert which.tolist() == [0, 1, 0]
    assert np.isnan(places.xy).all()
