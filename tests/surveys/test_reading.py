import gzip
import json
from datetime import datetime

import openpyxl
import pandas as pd
import pytest

from radiofix_estimator.surveys import Hints, read_priors, read_scans, read_survey
from radiofix_schemas.prior import PlaceWeight, Prior, RoomWeight
from tests.support.scans import content

MAC = "02:00:00:aa:00:01"
CLEAN = f"""\
x,y,floor,room,ap1,{MAC}
1.5,2.25,1,Küche,-50.5,
-3,4,2,Hall,-60,-70
5,6,2,Hall,-61,-71
"""
SCANS = [
    (1.5, 2.25, "1", "Küche", None, "", {"ap1": -50.5}),
    (-3, 4, "2", "Hall", None, "", {"ap1": -60, MAC: -70}),
    (5, 6, "2", "Hall", None, "", {"ap1": -61, MAC: -71}),
]
LINES = CLEAN.splitlines()
HEADER, BODY = CLEAN.split("\n", 1)
LONG = f"""\
scan,x,y,floor,room,transmitter,rssi
a,1.5,2.25,1,Küche,ap1,-50.5
b,-3,4,2,Hall,ap1,-60
c,5,6,2,Hall,AP1,-61
b,,,,,{MAC},-69
b,,,,,{MAC},-71
c,5,6,2,Hall,020000AA0001,-71
"""
SPELLINGS = {
    "clean": CLEAN,
    "gzip": gzip.compress(CLEAN.encode()),
    "bom and crlf": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace(",", " , "),
    "capitals": f"{HEADER.upper().replace(':', '-')}\n{BODY}",
    "a unit in wide brackets": CLEAN.replace("ap1,", "AP1 （dBm）,"),
    "levels with a unit": CLEAN.replace("ap1,", "AP1 (dBm),").replace(MAC, f"{MAC} [dBm]"),
    "address after rssi": CLEAN.replace(MAC, f"RSSI_{MAC}"),
    "address after a network's name": CLEAN.replace(MAC, f"Home Wi-Fi ({MAC})"),
    "other names and units": CLEAN.replace("x,y,floor", "Pos X (m),y_m,Level"),
    "centimetres": CLEAN.replace("x,", "x (cm),")
    .replace("1.5", "150")
    .replace("\n-3", "\n-300")
    .replace("\n5", "\n500"),
    "title": f"Survey of March, east wing\nDevice,Pixel\n,,,,,\n{CLEAN}",
    "empty rows": CLEAN.replace("\n", "\n\n,,,,,\n  \n"),
    "joined files": CLEAN.replace("5,6", f"{HEADER}\n5,6"),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "index column": ",{}\n0,{}\n1,{}\n2,{}\n".format(*LINES),
    "other columns": "user,note,mag_x,{}\n7,ok,-31,{}\n100,,-40,{}\n9,n/a,-35,{}\n".format(*LINES),
    "sensors": "temp_c,mag_field,{}\n-18,-45,{}\n-19,-44,{}\n-18,-46,{}\n".format(*LINES),
    "floor as a float": CLEAN.replace("4,2,", "4,2.0,"),
    "room in capitals": CLEAN.replace("4,2,Hall", "4,2,HALL"),
    "accent apart": CLEAN.replace("ü", "u\u0308"),
    "typographic minus": CLEAN.replace("-", "−"),
    **{
        f"not heard as {mark}": CLEAN.replace(",\n", f",{mark}\n")
        for mark in ("100", "0", "NaN", "-", "-200")
    },
    "long": LONG,
}


@pytest.mark.parametrize("text", SPELLINGS.values(), ids=SPELLINGS)
def test_every_spelling_gives_the_same_survey(save, text):
    survey = read_survey(save(text))
    assert content(survey) == SCANS
    assert survey.transmitters == (MAC, "ap1")


def test_an_rssi_that_fills_the_table_is_not_heard(save):
    scans = read_scans(save("a,b\n-110,-50\n-110,-101\n-60,-110\n-61,\n"))
    assert [row[-1] for row in content(scans)] == [{"b": -50}, {"b": -101}, {"a": -60}, {"a": -61}]


def test_a_missing_room_is_no_room(save):
    survey = read_survey(save("x,y,room,a,b\n0,1,nan,-50,\n2,3,#N/A,,-50\n4,5,NA,-50,\n"))
    assert list(survey.room) == ["", "", "NA"]


def test_receivers_may_be_named_by_the_compass(save):
    survey = read_survey(save("room,north,south,east,west\nhall,-50,-60,-70,-80\n"))
    assert survey.readings(0) == {"north": -50, "south": -60, "east": -70, "west": -80}


def test_readings_that_have_a_time_each_are_gathered_by_the_second(save):
    scans = read_scans(save("time,mac,rssi\n1.1,a,-50\n1.2,b,-60\n2.1,a,-51\n2.4,b,-61\n"))
    assert [row[-1] for row in content(scans)] == [{"a": -50, "b": -60}, {"a": -51, "b": -61}]


def test_a_dataframe_reads_like_its_file(save):
    assert content(read_survey(pd.read_csv(save(CLEAN)))) == SCANS


def test_a_workbook_with_notes_a_title_and_dates(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Made in March"])
    sheet = book.create_sheet("Data")
    for row in (["Survey"], [], ["Room", "Time", "ap1", "ap2"], [3, datetime(2026, 1, 1), -50]):  # noqa: DTZ001
        sheet.append(row)
    book.save(tmp_path / "survey.xlsx")
    assert content(read_survey(tmp_path / "survey.xlsx")) == [
        (None, None, "", "3", 1767225600, "", {"ap1": -50})
    ]


@pytest.mark.parametrize(
    "time",
    [
        "1768435200.25",
        "1768435200250",
        "1768435200250000",
        "2026-01-15T00:00:00.25Z",
        "2026-01-15 01:00:00.25+01:00",
        "2026/01/15 00:00:00.25",
        "15.01.2026 00:00:00.25",
        "01/15/2026 00:00:00.25",
        "15 Jan 2026 00:00:00.25",
    ],
)
def test_times(save, time):
    assert read_scans(save(f"time,a,b\n{time},-50,-60\n,-51,-61\n")).time[0] == 1768435200.25


def test_a_date_written_as_one_number(save):
    assert read_scans(save("time,a,b\n20260115000001,-50,-60\n")).time[0] == 1768435201


def test_date_and_time_in_two_columns(save):
    assert read_scans(save("date,time,a,b\n2026-01-15,0:00:01,-50,-60\n")).time[0] == 1768435201


def test_what_was_understood_is_told(save):
    told = []
    read_survey(save("East,North,USERID,a,b\n0,0,7,-50,100\n9,4,7,-60,-70\n"), log=told.append)
    assert told[0].partition(": ")[2].split("\n  ") == [
        "2 scans, 2 places over 9 x 4 m, 2 transmitters",
        "Not heard: 100",
        "Read: East as x, North as y",
        "Columns ignored: USERID",
    ]


def test_hints_name_roles_marks_and_columns_to_ignore(save):
    path = save("u,v,offset,a,b\n-20,-30,-40,-50,55\n")
    hints = Hints({"x": "U", "y": "v"}, "Gain", not_heard=55)
    assert content(read_survey(path, hints)) == [(-20, -30, "", "", None, "", {"a": -50})]


def test_scans_that_heard_nothing_keep_their_rows(save):
    scans = read_scans(save("x,y,a,b,c\n,,,,\n,,-50,,\n\n,,,,\n"))
    assert [row[-1] for row in content(scans)] == [{}, {"a": -50}, {}]


def test_bare_separators_are_padding_where_scans_say_more(save):
    assert len(read_scans(save("device,a,b\ncart,-50,\ncart,,\n,,\n"))) == 2


def test_devices_may_each_count_their_scans(save):
    scans = read_scans(save("device,scan,bssid,level\np,1,a,-50\nq,1,a,-60\nq,2,,\n"))
    assert [row[-2:] for row in content(scans)] == [("p", {"a": -50}), ("q", {"a": -60}), ("q", {})]


def test_packets_are_averaged_by_device_and_second(save):
    path = save(
        "time,receiver,device,rssi,x,y\n"
        "10.1,r1,tag,-50,0,0\n10.2,r1,cat,-90,9,9\n10.9,r1,tag,-60,1,0\n11.0,r2,tag,-70,2,0\n"
    )
    assert content(read_survey(path)) == [
        (0.5, 0, "", "", 10, "tag", {"r1": -55}),
        (9, 9, "", "", 10, "cat", {"r1": -90}),
        (2, 0, "", "", 11, "tag", {"r2": -70}),
    ]


def test_a_rare_impossible_rssi_is_left_out_and_told(save):
    told = []
    survey = read_survey(save("room,a,b\n" + "r,-50,-60\n" * 600 + "r,42,-60\n"), log=told.append)
    assert survey.readings(600) == {"b": -60}
    assert "Impossible RSSI values left out: 1" in told[0]


def test_a_find3_dump_gives_its_radios_and_learns_from_located_scans(save):
    sensors = {"wifi": {MAC: -50}, "bluetooth": {"b": -70}, "temperature": {"freezer": -18}}
    entries = [{"t": 1767225600500, "d": "cart", "l": room, "s": sensors} for room in ("bay", "")]
    path = save("\n".join(map(json.dumps, entries)), "dump.jsons")
    scan = (None, None, "", "bay", 1767225600.5, "cart", {MAC: -50, "b": -70})
    assert content(read_survey(path)) == [scan]
    assert len(read_scans(path)) == 2


def test_priors(save):
    path = save("Habits\nDevice;Room;X;Y;Radius;Floor;Weight\n;Hall;;;;;0,5\ncat;;1;2;3;2,0;4\n")
    assert read_priors(path) == {
        "": Prior(rooms=[RoomWeight(room="Hall", weight=0.5)]),
        "cat": Prior(places=[PlaceWeight(x=1, y=2, radius=3, floor="2", weight=4)]),
    }


def test_ujiindoorloc_as_published_equals_its_cleaned_copy(shared):
    published = read_survey(shared / "data/as-published/uji-validationData.csv.gz")
    cleaned = read_survey(shared / "data/uji1/test.csv.gz")
    assert all(name.startswith("wap") for name in published.transmitters)
    assert (published.dense(0) == cleaned.dense(0)).all()
    assert abs(published.xy - cleaned.xy).max() < 0.001
    assert (published.floor == cleaned.floor).all()


def test_real_packets_equal_their_scans(shared):
    packets = read_survey(shared / "data/packets/tetam-walks.csv.gz")
    scans = read_survey(shared / "data/tetam/test.csv.gz")
    # Times in the packets are rounded, which moves a few into the next second.
    assert (abs(packets.dense(0) - scans.dense(0)) < 0.06).mean() > 0.995


def test_find3s_own_dump(shared):
    survey = read_survey(shared / "data/as-published/find3-dump.jsons")
    assert (len(survey), len(survey.transmitters), len(set(survey.room))) == (343, 58, 3)
