"""Collecting a survey, with a stand-in iw."""

import subprocess
import time

import numpy as np
import pytest

from radiofix_agent.commands.survey import _placed
from radiofix_agent.radio import Scan
from radiofix_agent.surveying import prompts
from radiofix_agent.surveying.table import SurveyFile
from radiofix_broker.client.walks import Point, along_walk
from radiofix_estimator.surveys import read_scans, read_survey
from radiofix_schemas.errors import RadiofixError
from radiofix_schemas.visit import VisitRecorder
from tests.support.processes import SCRIPTS, run_radiofix
from tests.support.radios import iw_scan
from tests.support.waiting import wait_until

A, B = "02:00:00:aa:00:01", "02:00:00:aa:00:02"


def test_a_walk_places_scans_by_time_and_only_between_its_ends():
    points, marks = [Point(0, 0), Point(8, 0), Point(8, 6)], []

    def scans():
        for t in range(0, 100, 2):
            marks[:] = [mark for mark in (3, 7, 13) if mark <= t]
            yield Scan(t, {})

    placed = {scan.t: point for scan, point in along_walk(scans(), points, marks)}

    assert placed == {4: (2, 0), 6: (6, 0), 8: (8, 1), 10: (8, 3), 12: (8, 5)}


def test_an_unfinished_leg_has_no_places():
    scans = [Scan(t, {}) for t in (1, 3, 5)]

    placed = along_walk(scans, [Point(0, 0), Point(4, 0), Point(9, 9)], [0, 4])

    assert [point for _, point in placed] == [(1, 0), (3, 0)]


def walked(moves, scan_every=2):
    """The x and y, and the moves, of a walk from (0, 0) to (0, 4) with a frame each second."""
    scans = [Scan(t, {} if t % scan_every else {A: -50}, move) for t, move in enumerate(moves)]
    placed = list(along_walk(scans, [Point(0, 0), Point(0, 4)], [0, len(moves) - 1]))
    return [point for _, point in placed], [scan.move for scan, _ in placed]


def test_moves_place_scans_through_a_pause_whatever_the_compass_and_stride():
    points, moves = walked([(9, 9), *[(1.2, 0)] * 2, *[(0, 0)] * 4, *[(1.2, 0)] * 2])
    assert points == [(0, 0), (0, 2), (0, 2), (0, 2)]
    assert moves == [None, (2.4, 0), (0, 0), (0, 0)]


def test_moves_take_a_walk_round_a_corner_that_was_not_marked():
    assert walked([None, (1, 1), (1, 1), (-1, 1), (-1, 1)])[0] == [(0, 0), (2, 2)]


def test_a_lost_move_is_taken_at_the_mean_pace_and_stored_as_none():
    points, moves = walked([None, (0, 0), (0, 0), None, (0, 1.6), (0, 1.6)], scan_every=1)
    assert [y for _, y in points] == [0, 0, 0, 0.8, 2.4]
    assert moves == [None, (0, 0), (0, 0), None, (0, 1.6)]


@pytest.mark.parametrize(
    "moves",
    [
        [(0, 0)] * 4,
        [(0, 0), (0, 0), (0, 0.5), (0, 0.5)],
        [(0, 900), (0, 1), (0, 1), (0, 1)],
        [(5, 0), (0, 4), (-5, 0), (0, 0)],
        [(0, 0), (0, 2), None, None],
    ],
)
def test_moves_that_do_not_fit_a_leg_leave_its_scans_evenly_spaced(moves):
    assert walked([None, *moves])[0][:2] == [(0, 0), (0, 2)]


def test_a_file_gains_columns_when_a_scan_first_has_a_move_or_a_range(tmp_path):
    path, visit = tmp_path / "survey.csv", VisitRecorder("scan", None, "a, b")
    for scan in (Scan(1, {A: -50}), Scan(2, {A: -51}, (1, -2), {A: 3, B: 4}), Scan(3, {B: -60})):
        SurveyFile(path, "phone").add(visit.add(scan, Point(scan.t, 0)))
    scans = read_survey(path)
    assert [scans.readings(row) for row in range(3)] == [{A: -50}, {A: -51}, {B: -60}]
    assert [scans.move(row) for row in range(3)] == [None, (1, -2), None]
    assert [scans.ranges.readings(row) for row in range(3)] == [{}, {A: 3, B: 4}, {}]
    assert set(scans.room) == {"a, b"}


def test_a_walk_is_marked_with_enter(tools, tmp_path):
    tools.install_iw(iw_scan({A: -50}))
    survey = tmp_path / "walk.csv"
    command = [SCRIPTS / "radiofix-agent", "survey", "--walk", "-10,0 0,0 0,5", "-o", survey]
    env = tools.env | {"RADIOFIX_INTERVAL": "0.02"}

    with subprocess.Popen(command, env=env, stdin=subprocess.PIPE, bufsize=0) as walk:
        for _ in range(3):
            later = len(tools.calls) + 5
            wait_until(lambda later=later: len(tools.calls) >= later)
            walk.stdin.write(b"\n")
        assert walk.wait(60) == 0

    x, y = read_survey(survey).xy.T
    assert (np.diff(x + y) > 0).all()
    assert ((x == 0) | (y == 0)).all()
    assert -10 <= x[0] < 0 < y[-1] <= 5


def test_visits_add_up_in_a_file_that_reads_back_as_written(tmp_path):
    path = tmp_path / "survey.csv"
    hall, cellar = (
        VisitRecorder("scan", "-1", '=HALL("a, b")'),
        VisitRecorder("scan", "-1", "Küche"),
    )

    SurveyFile(path, "@phone-1").add(hall.add(Scan(100.5, {A: -50, B: -71.5}), Point(-1.5, 2)))
    SurveyFile(path, "@phone-1").add(cellar.add(Scan(200, {}), None))

    scans = read_scans(path)
    assert [scans.readings(row) for row in range(len(scans))] == [{A: -50, B: -71.5}, {}]
    assert list(scans.room) == ['=HALL("a, b")', "Küche"]
    assert (scans.floor[0], scans.device[0], scans.time[0]) == ("-1", "@phone-1", 100.5)
    assert scans.xy[0].tolist() == [-1.5, 2]
    assert "'=HALL" in path.read_text("utf-8")


def test_another_file_is_left_alone(tmp_path):
    (tmp_path / "notes.csv").write_text("x,y,ap\n1,2,-50")

    with pytest.raises(RadiofixError, match="other columns"):
        SurveyFile(tmp_path / "notes.csv", "phone-1")
    assert (tmp_path / "notes.csv").read_text() == "x,y,ap\n1,2,-50"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ([], "say where you are"),
        (["--at", "1,5,2"], "is not a point"),
        (["--at", "nan,2"], "is not a point"),
        (["--walk", "1,2"], "two or more points"),
        (["--walk", "0,0 9,0", "--tag", "keys"], "--settle 0"),
        (["--walk", "0,0 9,0"], "no scan was collected"),
    ],
)
def test_a_place_that_cannot_be_used_is_refused(tools, tmp_path, options, cause):
    tools.install_iw(iw_scan({A: -50}))

    survey = run_radiofix("survey", "-o", tmp_path / "s.csv", *options, env=tools.env, status=1)

    assert cause in survey.stderr


def test_a_step_of_the_clock_moves_no_scan_along_a_walk(monkeypatch):
    marks, passed, step = [], [0.0], [0.0]
    monkeypatch.setattr(time, "time", lambda: 1e9 + passed[0] + step[0])
    monkeypatch.setattr("radiofix_broker.client.clock.elapsed", lambda: passed[0])
    clocks = []
    monkeypatch.setattr(
        prompts, "mark_by_enter", lambda _p, _s, clock: clocks.append(clock) or marks
    )

    def scans():
        for second in range(5):
            passed[0], step[0] = second, -3600 * (second >= 2)
            if second in (0, 4):
                marks.append(clocks[0]())
            yield Scan(time.time(), {})

    placed = _placed(scans(), [Point(0, 0), Point(8, 0)], 1, None)
    assert [point.x for _, point in placed] == [0, 2, 4, 6]
