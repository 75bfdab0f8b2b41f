"""Ranges and moves in files, in exports and in the store."""

from dataclasses import replace

import numpy as np
import pytest

from radiofix_estimator.api import to_dataframe
from radiofix_estimator.core import Scans
from radiofix_estimator.surveys import Hints, TableError, from_frames, read_survey, to_frames
from radiofix_estimator.surveys.positions import read_positions
from radiofix_estimator.surveys.writing import HEADER, survey_rows, write_survey

MAC = "02:00:00:aa:00:01"


@pytest.fixture
def read(tmp_path):
    def read(text, **hints):
        (path := tmp_path / "survey.csv").write_text(text)
        lines = []
        assert read_positions(path, Hints(**hints)) is None
        return read_survey(path, Hints(**hints), lines.append), lines[0]

    return read


def ranges_of(scans):
    return [pytest.approx(scans.ranges.readings(row)) for row in range(len(scans))]


@pytest.mark.parametrize(
    ("heading", "cell"),
    [
        (f"range:{MAC}", "2.5"),
        (f" Range : {MAC.upper()}", "2.5"),
        ("RANGE:02-00-00-AA-00-01 (mm)", "2500"),
        (f"range (cm): {MAC}", "250"),
        (f"range_mm:{MAC}", "2500"),
        (f"range:{MAC}_mm", "2500"),
        (f"range:{MAC} [m]", "2.5"),
        (f"range_{MAC}", "2.5"),
        (f"range:{MAC}", "250 cm"),
        (f"range:Office ({MAC})", "2.5"),
    ],
)
def test_a_heading_names_the_transmitter_and_the_unit(read, heading, cell):
    scans, _ = read(f"x,y,{heading}\n0,0,{cell}\n1,0,\n")
    assert ranges_of(scans) == [{MAC: 2.5}, {}]
    assert scans.transmitters == ()


def test_the_end_of_an_id_is_not_taken_for_a_unit(read):
    scans, _ = read("x,y,range:hall_m,range:door_s,range:gate (north),range:m\n0,0,1,2,3,4\n")
    assert ranges_of(scans) == [{"hall_m": 1, "door_s": 2, "gate (north)": 3, "m": 4}]


def test_a_row_of_units_and_decimal_commas(read):
    scans, told = read("x;y;a;b;range:a;dx;dy\nm;m;dBm;dBm;cm;m;m\n0;0;-50;-60;12,5;1;0\n")
    assert ranges_of(scans) == [{"a": 0.125}]
    assert "2 transmitters, ranges to 1 of them (0.1 to 0.1 m), 1 move" in told


@pytest.mark.parametrize("marker", ["100000", "65535", "-1", "0", "-200", "no signal", "n/a"])
def test_markers_for_no_range(read, marker):
    rows = "".join(f"{n},0,{3000 + 700 * n},{marker}\n" for n in range(5))
    scans, _ = read(f"x,y,range:a (mm),range:b (mm)\n{rows}")
    assert scans.ranges.transmitters == ("a",)


def test_a_round_number_among_its_like_is_a_range(read):
    rows = "".join(f"{n},0,{mm}\n" for n, mm in enumerate([999, 1020, 1000, 0, 9999, -40]))
    scans, told = read(f"x,y,range:a (mm)\n{rows}")
    assert len(scans.ranges.levels) == 6
    assert "No range" not in told


def test_impossible_ranges_are_counted_and_another_unit_is_refused(read):
    scans, told = read("x,y,range:a\n0,0,4\n1,0,-73\n2,0,4294967295\n3,0,5\n")
    assert ranges_of(scans) == [{"a": 4}, {}, {}, {"a": 5}]
    assert "Impossible ranges left out: 2" in told
    with pytest.raises(TableError, match=r'line 2: range:a is "2001".*"range:a \(mm\)"'):
        read("x,y,range:a\n" + "".join(f"{n},0,{2001 + n}\n" for n in range(9)))
    with pytest.raises(TableError, match='line 3: range:a is "far", not a number'):
        read("x,y,range:a\n0,0,4\n1,0,far\n")


def test_the_long_form_with_rssi_or_without(read):
    both, _ = read("scan,x,y,mac,rssi,Range (cm)\n1,0,0,a,-50,150\n1,0,0,b,,300\n2,1,0,a,-55,\n")
    assert ranges_of(both) == [{"a": 1.5, "b": 3}, {}]
    assert [both.readings(row) for row in (0, 1)] == [{"a": -50}, {"a": -55}]
    alone, _ = read("time,x,y,receiver,device,range\n5.1,0,0,a,tag,1\n5.6,0,0,a,tag,2\n")
    assert ranges_of(alone) == [{"a": 1.5}]


@pytest.mark.parametrize(("name", "cell"), [("distance", "3.2"), ("range", "near")])
def test_what_only_follows_from_rssi_is_no_range(read, name, cell):
    scans, told = read(f"scan,x,y,transmitter,rssi,{name}\n1,0,0,a,-50,{cell}\n")
    assert scans.ranges is None
    assert f"Columns ignored: {name}" in told


def varied():
    readings = [{"a": -50.0}, {}, {}, {"a": -60.0, "b": -70.0}, {}, {}, {}]
    scans = Scans.from_readings(readings, xy=np.arange(14.0), time=np.arange(7.0) + 9)
    ranges = [{"a": 1.25, "c": -1.0}, {"c": 100.0}, None, None, *[{"c": 0.0}] * 3]
    return scans.with_ranges(ranges).with_moves([None, (0.5, -1.0), (0.0, 0.0), *[None] * 4])


@pytest.mark.parametrize("name", ["out.csv", "out.xlsx"])
def test_an_export_reads_back_with_its_ranges_and_moves(tmp_path, name):
    write_survey(tmp_path / name, varied(), "v" * 7)
    assert to_dataframe(read_survey(tmp_path / name)).equals(to_dataframe(varied()))


def test_the_store_tells_scans_apart_by_their_ranges_and_moves():
    plain, stored = replace(varied(), ranges=None, moves=None), to_frames(varied())
    assert to_dataframe(from_frames(stored)).equals(to_dataframe(varied()))
    assert not to_frames(varied(), known=stored)
    assert len(to_frames(plain, known=stored)) == 6
    # As they were before there were ranges.
    assert next(survey_rows(plain, "v" * 7)) == HEADER
    assert stored[3][1].id == "0000003-4effb7eb36a1c0f1e5d0"
