"""Surveys, scans, positions and priors, in the forms in which people save them."""

import io
import re
import shlex
import tracemalloc
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from typer.testing import CliRunner

import radiofix
from radiofix.commands.fit import fit
from radiofix.options.reading import ReadOptions
from radiofix_broker.commands import App
from radiofix_estimator.core import Scans
from radiofix_estimator.model import Model
from radiofix_estimator.surveys import Hints, TableError, read_priors, read_scans, read_survey
from radiofix_estimator.surveys.files import MAX_BYTES
from radiofix_estimator.surveys.positions import read_positions
from radiofix_estimator.surveys.priors import priors_of
from radiofix_estimator.surveys.writing import write_survey
from radiofix_schemas.names import transmitter_id
from radiofix_schemas.prior import Prior, RoomWeight
from tests.support.scans import content

A, B, C = (f"02:00:00:aa:00:0{n}" for n in (1, 2, 3))
HEADER = "x,y,room,a,b\n"
BODY = "1,2,Hall,-50,-60\n3,4,Hall,-52,\n5,7,Lab,-70,-40\n8,9,Lab,-71,-42\n"
SURVEY = HEADER + BODY
POSITIONS = f"transmitter,x,y\n{A},0.5,0.5\n{B},20.5,0.5\n{C},0.5,10.5\n"


def read(path, hints=None, reader=read_survey):
    """The scans, and what the user is told."""
    told = []
    return content(reader(path, hints, told.append)), told[0]


def levels(scans):
    return [row[-1] for row in content(scans)]


def as_workbook(text, path, *merged):
    book = openpyxl.Workbook()
    for line in text.splitlines():
        cells = line.split(",")
        book.active.append([float(c) if re.fullmatch(r"-?[\d.]+", c) else c or None for c in cells])
    for cells in merged:
        book.active.merge_cells(cells)
    book.save(path)
    return path


def with_options(path, options):
    """A survey as a command reads it."""
    app, found = App(), []

    @app.command()
    def command(reading: ReadOptions):
        found.append(reading.survey(path))

    result = CliRunner().invoke(
        app, [*shlex.split(options), "--sheet=Sheet"], catch_exceptions=False
    )
    assert not result.exit_code, result.output
    return found[0]


@pytest.mark.parametrize("fill", [-100, -105, -110, -120, -128, -200, -500, -9999, -1, 99, -99])
@pytest.mark.parametrize("share", [0.1, 0.7])
def test_a_fill_is_not_heard_in_long_form_as_in_wide(fill, share):
    rng = np.random.default_rng(0)
    wide = pd.DataFrame(rng.integers(-90, -40, (60, 6)), columns=[*"abcdef"]).astype(float)
    wide = wide.mask(rng.random(wide.shape) < share).assign(room="lab")
    long = wide.fillna(fill).reset_index(names="scan")
    long = long.melt(["scan", "room"], var_name="transmitter", value_name="rssi")
    expected = content(read_survey(wide))
    assert content(read_survey(wide.fillna(fill))) == expected
    assert content(read_survey(long)) == expected


def test_a_fill_is_found_among_gaps_beside_another_and_in_a_single_scan(save):
    rows = "-100,-50,\n-110,,\n,-60,-61\n" * 4
    assert levels(read_scans(save("a,b,c\n" + rows)))[:3] == [{"b": -50}, {}, {"b": -60, "c": -61}]
    assert levels(read_scans(save("a,b,c\n-100,-50,-60\n"))) == [{"b": -50, "c": -60}]


def test_weak_levels_are_kept_where_they_are_real(save, tmp_path):
    tail = "".join(f"{n},a,{-100 + n % 50}\n" for n in range(200))
    assert read_scans(save("scan,transmitter,rssi\n" + tail)).levels.min() == -100
    filled = save("room,a,b\n" + "r,-100,-50\n" * 9)
    survey = read_survey(filled, Hints(not_heard=0))
    assert survey.readings(0) == {"a": -100, "b": -50}
    write_survey(tmp_path / "out.csv", survey, ["v"] * 9)
    assert content(read_survey(tmp_path / "out.csv")) == content(survey)


def test_several_markers_for_not_heard_need_no_option(save):
    scans, told = read(save("room,a,b\nr,-50,-200\nr,-197,-60\nr,-199,100\nr,-51,-9999\n"))
    assert [scan[-1] for scan in scans] == [{"a": -50}, {"b": -60}, {}, {"a": -51}]
    assert "Not heard: -9999, -200, -199, -197, 100" in told


@pytest.mark.parametrize("form", ["{}:", "{};", "[{}]", "'{}'", "{} :", "{}-"])
def test_punctuation_around_an_address_is_no_part_of_it(form):
    assert transmitter_id(form.format(A.upper())) == A


def test_a_survey_whose_addresses_end_in_a_colon_locates_scans_without(save):
    rooms = {"hall": (-40, -80), "lab": (-80, -40)}
    rows = [
        f"{room}{n},{room},{address}:,{level - n}\n"
        for room, heard in rooms.items()
        for address, level in zip((A, B), heard, strict=True)
        for n in range(5)
    ]
    model = radiofix.fit(save("scan,room,BSSID,RSSI\n" + "".join(rows)), "nearest")
    fixes = radiofix.locate(model, save(f"{A},{B}\n-41,-80\n-80,-41\n"))
    assert list(fixes.room) == ["hall", "lab"]


EXTRA_ROWS = [
    (SURVEY + "Total,,,-243,-142\n", "totals: line 6"),
    (SURVEY + "17,22,TOTAL:,-243,-142\n", "totals: line 6"),
    (SURVEY + "17,22,,-243,-142\n", "totals: line 6"),
    (SURVEY + "17,22,Yhteensä,-243,-142\n", "totals: line 6"),
    (SURVEY + "\n4.25,5.5,Average,-60.75,#DIV/0!\n", "totals: line 7"),
    (SURVEY + "1,2,Min,-71,-60\n8,9,Max,-50,-40\n", "totals: line 6, line 7"),
    (SURVEY.replace("5,7", ",,Hall Total,-102,-60\n5,7"), "totals: line 4"),
    (SURVEY + "Total: 4 scans\n", "remarks: line 6"),
    (f"```csv\n{SURVEY}```\n", "remarks: line 7"),
    (SURVEY + "\nSource: second floor team,,,,\n", "remarks: line 7"),
    (HEADER + "m,m,,dBm,dBm\n" + BODY, "units: line 2"),
    (HEADER + "[m],[m],name,(dBm),(dBm)\n" + BODY, "units: line 2"),
    (HEADER + "meters,meters,,RSSI (dBm),RSSI (dBm)\n" + BODY, "units: line 2"),
    (HEADER + "-,-,,-,-\n" + BODY, "units: line 2"),
]


@pytest.mark.parametrize(("text", "note"), EXTRA_ROWS)
@pytest.mark.parametrize("reader", [read_survey, read_scans])
def test_units_totals_and_remarks_are_left_out_and_said(save, tmp_path, text, note, reader):
    expected = content(read_survey(save(SURVEY)))
    for path in (save(text), as_workbook(text, tmp_path / "survey.xlsx")):
        scans, told = read(path, reader=reader)
        assert scans == expected
        assert f"Left out as {note}" in told


def test_a_row_of_units_applies(save):
    survey = read_survey(save("East,North,t,a,b\ncm,mm,ms,dBm,dBm\n150,2000,500,-50,-60\n"))
    assert content(survey)[0][:5] == (1.5, 2, "", "", 0.5)


def test_rows_that_only_look_like_totals_stay(save):
    assert len(read_scans(save("device,a,b\nAnn,-50,-60\nMax,-51,-61\n"))) == 2
    assert len(read_survey(save("room,a,b\nMedian,-50,-60\nMedian,-51,-61\n"))) == 2
    assert len(read_scans(save("a,b\n-,-\n-50,-\n"))) == 2
    corners = read_positions(save("id,x,y\na,0,0\nb,5,0\nc,0,4\nd,5,4\ne,10,8\n"))
    assert corners.ids == tuple("abcde")


def test_a_total_is_no_receiver(save, tmp_path):
    app, model = App(), tmp_path / "site.model"
    app.command()(fit)
    path = save(POSITIONS + "Total,21.5,11.5\n")
    result = CliRunner().invoke(app, [str(path), "-o", str(model), "--method", "propagation"])
    assert Model.load(model).transmitters == (A, B, C)
    assert "Left out as totals: line 5" in result.stderr


@pytest.mark.parametrize(
    "text",
    [
        POSITIONS.replace("x,y\n", "x,y\n,m,m\n") + "Average,7.2,3.8\n",
        POSITIONS.replace("transmitter,x,y", "Node,ECoord,NCoord"),
        f"No.,mac,x,y,port\n1,{A},0.5 m,0.5,80\n2,{B},20.5 m,0.5,80\n3,{C},0.5 m,10.5,80\n",
    ],
)
def test_forms_of_positions(save, text):
    positions = read_positions(save(text))
    assert positions.ids == (A, B, C)
    assert positions.places.xy.tolist() == [[0.5, 0.5], [20.5, 0.5], [0.5, 10.5]]


@pytest.mark.parametrize(
    ("header", "options", "hints"),
    [
        ("Gerät,x,y\n", '--column transmitter="Gerät"', Hints({"transmitter": "Gerät"})),
        ("room,x,y\n", '--column transmitter="room"', Hints({"transmitter": "room"})),
        ("id,u,v\n", '--column x="u" --column y="v"', Hints({"x": "u", "y": "v"})),
        (
            "",
            "--no-header --column transmitter=1 --column x=2 --column y=3",
            Hints({"transmitter": "1", "x": "2", "y": "3"}, header=False),
        ),
    ],
)
def test_positions_with_unusual_columns_name_the_options(save, header, options, hints):
    path = save(header + POSITIONS.partition("\n")[2])
    with pytest.raises(TableError, match=options):
        radiofix.fit(path, "propagation")
    assert read_positions(path, hints).ids == (A, B, C)


def test_three_decimals_beside_hundreds_are_decimals_in_a_plain_file(save, tmp_path):
    text = "x,y,a,b\n1.125,2,-50,-60\n250,2,-50,-60\n"
    for path in (save(text), as_workbook(text, tmp_path / "survey.xlsx")):
        assert read_survey(path).xy[:, 0].tolist() == [1.125, 250]


def test_a_table_with_neither_header_nor_minus_signs_loses_no_row(save):
    path = save("50,60,70\n51,61,71\n")
    with pytest.raises(TableError, match="--no-header"):
        read_scans(path, Hints(rssi="unsigned"))
    assert len(read_scans(path, Hints(rssi="unsigned", header=False))) == 2


@pytest.mark.parametrize(
    "names",
    [
        "ECoord,NCoord,FloorID",
        "East,Northing,Floor No",
        "E,N,floor_num",
        "UTM_E,UTM_N,Level",
        "X in m,Y/m,Storey",
        "x_true,y_true,floor",
    ],
)
def test_names_of_coordinates_and_floors(save, names):
    survey = read_survey(save(f"{names},ap1,ap2\n1.5,2,3,-50,-60\n"))
    assert content(survey) == [(1.5, 2, "3", "", None, "", {"ap1": -50, "ap2": -60})]


@pytest.mark.parametrize("names", ["north,east,lab", "e,n,d", "e,f,g"])
def test_receivers_with_such_names_stay_receivers(save, names):
    survey = read_survey(save(f"room,{names}\nhall,-50,-60,-70\n"))
    assert survey.transmitters == tuple(sorted(names.split(",")))


@pytest.mark.parametrize(
    "text",
    [
        SURVEY.replace(",\n", ",NaN\n").replace(",", "  "),
        "# " + SURVEY.replace(",\n", ",?\n").replace(",", " "),
        SURVEY.replace(",\n", ",No signal\n"),
        "x,y,room,RSSI (dBm),\n,,,a,b\n" + BODY,
        re.sub(r"-(\d+)", r"(\1)", SURVEY),
        re.sub(r"-(\d+)", r"\1-", SURVEY),
        re.sub(r"-(\d+)", r"–\1 dB", SURVEY),
        re.sub(r"(?m)^(\d),(\d)", r"\g<1>00 cm,\2m", SURVEY),
        (
            "x,y,room,ap1,rssi1,ap2,rssi2\n1,2,Hall,a,-50,b,-60\n3,4,Hall,a,-52,,\n"
            "5,7,Lab,b,-40,a,-70\n8,9,Lab,b,-42,a,-71\n"
        ),
    ],
)
def test_other_layouts_give_the_same_survey(save, text):
    assert content(read_survey(save(text))) == content(read_survey(save(SURVEY)))


def test_a_cell_that_is_merged_down_holds_for_each_row(save, tmp_path):
    path = as_workbook(SURVEY, tmp_path / "survey.xlsx", "C2:C3", "C4:C5")
    assert content(read_survey(path)) == content(read_survey(save(SURVEY)))


@pytest.mark.parametrize("x", ['"1,200.5"', "1.200,5", "1\xa0200,5", "1'200.5"])
def test_marks_for_thousands(save, x):
    assert read_survey(save(f"x;y;a;b\n{x};2;-50;-60\n")).xy[0, 0] == 1200.5


@pytest.mark.parametrize(
    ("header", "time", "seconds"),
    [
        ("time", "13:00:05", 46805),
        ("time", "1:00:05 PM", 46805),
        ("time", "1/15/26 1:00 PM", 1768482000),
        ("time", "2026-01-15 01:00:00 PM", 1768482000),
        ("time", "2026-01-15 13:00:00 UTC", 1768482000),
        ("date,time", "15.01.26,13:00", 1768482000),
        ("date,time", "2026-01-15 00:00:00,13:00:00", 1768482000),
    ],
)
def test_more_times(save, header, time, seconds):
    assert read_scans(save(f"{header},a,b\n{time},-50,-60\n")).time[0] == seconds


RIGHT = {"a": -50, "b": -60}
AMBIGUOUS = [
    ("a,b,room\n50,60,r\n", "--rssi unsigned", -1, RIGHT),
    ("id,a,b,room\n31,50,60,r\n32,100,70,r\n", "--rssi unsigned", -1, RIGHT),
    ("scan,room,mac,rssi\n1,r,a,50\n1,r,b,60\n", "--rssi unsigned", -1, RIGHT),
    ("a,b,c,room\n100,80,0,r\n90,70,10,r\n", "--rssi percent", -1, RIGHT),
    ("a,b,room\n100%,80%,r\n", "--rssi percent", -1, RIGHT),
    ("-50\t-60\t1\n-51\t-61\t2\n", "--no-header --column room=3", 3, "1"),
    ("-50 -60 hall\n-51 -61 lab\n", "--no-header --column room=3", -1, {"1": -50, "2": -60}),
    ("Walk\n1.5,2,-50,-60\n3,4,-51,\n", "--no-header --column x=1 --column y=2", 0, 1.5),
    (
        "a,b,room\n-50,-60,r\n-500,-60,r\n-50,-777,r\n",
        "--not-heard -777 --not-heard -500",
        -1,
        RIGHT,
    ),
    ('x,y,a,b\n"1,200",2,-50,-60\n', "--decimal point", 0, 1200),
    ("x;y;a;b\n1.200;2;-50;-60\n950;2;-50;-60\n", "--decimal comma", 0, 1200),
    ("x;y;a;b\n1.200;2,5;-50;-60\n", "--decimal comma", 0, 1200),
    ("x;y;a;b\n1,200;2;-50;-60\n1,200.5;2;-50;-60\n", "--decimal point", 0, 1200),
    ("room,time,a,b\nr,01/02/2026 00:00,-50,-60\n", "--time-format day-first", 4, 1769904000),
    ("room,time,a,b\nr,01/02/2026 00:00,-50,-60\n", "--time-format month-first", 4, 1767312000),
    ("room,time,a,b\nr,46023.5,-50,-60\n", "--time-format days", 4, 1767268800),
    ("room,time,a,b\nr,46023.5,-50,-60\n", "--time-format seconds", 4, 46023.5),
    ("pos,a,b\n(50 8),-50,-60\n(50 8.0001),-50,-60\n", '--column latlon="pos"', 0, 0),
    ("room,note,by,a\nr,p,q,-50\ns,t,u,-51\n", '--ignore "note" --ignore "by"', -1, {"a": -50}),
]


@pytest.mark.parametrize(("text", "options", "field", "value"), AMBIGUOUS)
def test_a_refusal_names_options_that_read_the_file(save, text, options, field, value):
    with pytest.raises(TableError, match=re.escape(options)):
        read_survey(save(text))
    assert content(with_options(save(text), options))[0][field] == value


def test_options_for_a_survey_spare_a_test_file_that_needs_none(save):
    hints = Hints({"room": "3"}, sheet="Data", header=False, rssi="unsigned", strict=False)
    assert content(read_survey(save(SURVEY), hints)) == content(read_survey(save(SURVEY)))


WARDRIVE = (
    "WigleWifi-1.4,appRelease=1,model=m\n"
    "MAC,SSID,FirstSeen,Channel,RSSI,CurrentLatitude,CurrentLongitude,Type\n"
    f"{A},net,2026-03-14 10:00:00,6,-67,50.10001,8.20002,WIFI\n"
    f"{B},net,2026-03-14 10:00:00,6,-70,50.10001,8.20002,WIFI\n"
)
IN_JSON = '"[{""bssid"": ""a"", ""level"": -67}, {""bssid"": ""b"", ""level"": -79}]"'


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f"room_name,networks\nhall,{IN_JSON}\n", "a list of readings in one cell"),
        ("room,seen\nhall,{'a': -67}\nlab,{}\nden,{'b': -70}\n", "a list of readings in one cell"),
        ("room,seen\nhall,a:-67 b:-79\n", "a list of readings in one cell"),
        ("x,y,bssid,rssi\n1,2,a;b,-67;-79\n", "a list of readings in one cell"),
        ("mac,rssi\na,-67\n", "a survey needs the columns x and y, or room"),
        ("scan,room,mac,rssi\n1,r,2.00001E+10,-67\n", "a spreadsheet has rounded"),
        ("time,room,mac,rssi\n1.76723E+12,r,a,-67\n", "a spreadsheet has rounded"),
        ("room,2.00001E+10,b\nr,-67,-70\n", "a spreadsheet has rounded"),
    ],
)
def test_the_real_obstacle_is_named_at_once(save, text, cause):
    with pytest.raises(TableError, match=cause) as refusal:
        read_survey(save(text))
    assert "--" not in str(refusal.value)


def test_a_wardrive_can_be_located_and_swapped_rows_are_recognised(save):
    assert levels(read_scans(save(WARDRIVE))) == [{A: -67, B: -70}]
    with pytest.raises(TableError, match="swap the rows and columns"):
        read_scans(save("bssid,hall,lab\na,-50,-60\nb,-70,-40\n"))


@pytest.mark.parametrize(
    ("part", "before", "flood", "count"),
    [
        ("xl/worksheets/sheet1.xml", b"</row>", b"<c/>", 10_000_000),
        ("xl/worksheets/sheet1.xml", b"</sheetData>", b"<row/>", 2_000_000),
        ("xl/styles.xml", b"</cellXfs>", b"<xf/>", 2_000_000),
    ],
)
@pytest.mark.slow
def test_a_small_workbook_with_millions_of_cells_is_refused_unparsed(
    save, tmp_path, part, before, flood, count
):
    packed = io.BytesIO()
    with (
        zipfile.ZipFile(as_workbook(SURVEY, tmp_path / "plain.xlsx")) as plain,
        zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as flooded,
    ):
        for name in plain.namelist():
            extra = flood * count if name == part else b""
            flooded.writestr(name, plain.read(name).replace(before, extra + before, 1))
    tracemalloc.start()
    try:
        with pytest.raises(TableError, match="over the limit"):
            read_survey(save(packed.getvalue()))
        assert tracemalloc.get_traced_memory()[1] < MAX_BYTES + 100e6  # the buffer it is read into
    finally:
        tracemalloc.stop()


def test_forms_of_priors(save):
    told = []
    text = "User,Room Name,Weight,Why\ncart,Hall,2,x\nCART,Lab,3,\ncart,Den,1,\nTotal,,6,\n"
    priors = read_priors(save(text), log=told.append)
    weights = {"Hall": 2, "Lab": 3, "Den": 1}
    assert priors == {
        "cart": Prior(rooms=[RoomWeight(room=r, weight=w) for r, w in weights.items()])
    }
    assert "totals: line 5" in told[0]
    assert "Columns ignored: Why" in told[0]
    assert priors_of(["Cart", "dog"], priors, told.append) == [priors["cart"], None]
    assert priors_of(["dog"], priors, told.append) == [None]
    assert "no scan is theirs: cart" in told[1]


def test_a_weak_level_in_a_dict_is_a_reading():
    survey = Scans.from_readings([{"a": -50}, {"a": -50, "b": -100}] * 2, room="rsrs")
    model = radiofix.fit(survey, "nearest")
    assert radiofix.locate(model, {"b": -100}).room[0] == "s"
