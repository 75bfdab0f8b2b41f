import contextlib
import gzip
import io
import zipfile

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from radiofix_estimator.surveys import Hints, TableError, read_priors, read_survey
from radiofix_estimator.surveys.files import MAX_BYTES, MAX_LINE_BYTES, MAX_LINES

REFUSALS = [
    ("", "the file is empty"),
    ("x,y,a,b\n", "line 1: there are no scans"),
    ("1,2,-50,-60\n3,4,-55,-61\n", "line 1: no header"),
    ("a,b\n-50,-60\n", "line 1: a survey needs .* Add them"),
    ("u,v,a,b\n1,2,-50,-60\n", "line 1: a survey needs .* among u, v, pass --column x=NAME"),
    ("Title\n\nx,y,a,b\n1,2,-50,-60\nn/a,2,-50,-60\n", 'line 5: x is "n/a", not a number'),
    ("x,y,a,b\n1,2,-50,-60\n,,-50,-60\n", "line 3: x is empty, but every survey scan"),
    ("x,room,a,b\n1,r,-50,-60\n", "none for y. Name it with --column y=NAME"),
    ("x,X,y,a,b\n1,1,2,-50,-60\n", "2 columns are named x"),
    ("x (px),y (px),a,b\n1,2,-50,-60\n", r"x \(px\) must be in m"),
    ('x,y,a,b\n"1,200",2,-50,-60\n', "line 2: .* decimals or thousands"),
    ("x;y;a;b\n1,5;2;-50;-60\n1.200;2;-50;-60\n", "line 3: .* decimals or thousands"),
    ("room,floor,a,b\nr,1,-50,-60\ns,,-50,-60\n", "line 3: the floor is empty"),
    ("room,floor,a,b\nr,1,-50,-60\ns,nan,-50,-60\n", "line 3: the floor is empty"),
    ("lon,lat,a,b\n0,0,-50,-60\n0,0,-50,-60\n", "line 2: .* every survey scan needs a place"),
    ("lon (deg),lat (deg),a,b\n8,50,-50,-60\n8,500,-50,-60\n", "line 3: .* no latitude"),
    ("lon,lat,a,b\n8,50,-50,-60\n8,,-50,-60\n", "line 3: lat is empty"),
    ("point,a,b\n(1 2),-50,-60\n(1 3),-50,-60\n(1),-50,-60\n", "line 4: .* not a point"),
    ("room,a,b\nr,80,45\n", 'line 2: a is "80", which looks like percent'),
    ("room,a,b\nr,80%,45%\n", "percent"),
    ("room,ap1,ap2\nr,-50,15\n", 'ap2 is "15", which looks like percent.* --ignore "ap2"'),
    ("scan,room,transmitter,rssi\n1,r,a,80\n", "percent"),
    ("room,a,b\nr,-50,-60\nr,-500,-60\n", "line 3: .* --not-heard -500"),
    ("room,a,b\nr,-50,-60\nr,#REF!,-60\n", 'line 3: a is "#REF!", not an RSSI'),
    ("room,hall,lab\nr,-50,99\nr,-50,99\nr,-51,-60\n", "line 2: lab .* --not-heard 99"),
    ("room,a,b\nr,,\n", "no scan heard any"),
    ("room,a,A\nr,-50,-60\n", "a and A are the same transmitter"),
    ("room,a,b\nr,-50,-60\nr,-5", "line 3: 2 cells, but the header on line 1 names 3"),
    ("room,a,b\nr,-50,5,-60\n", "line 2: 4 cells"),
    ("room,time,a,b\nr,01/02/2026 10:00,-50,-60\n", "day or month could come first"),
    ("room,time,a,b\nr,2026-01-02,-50,-60\nr,noon,-50,-60\n", 'line 3: time is "noon"'),
    ("room,time,a,b\nr,46023.5,-50,-60\n", "a spreadsheet's days"),
    ("scan,room,net,power\n1,r,a,-50\n1,r,b,-60\n", "--column transmitter=NAME"),
    ("scan,room,ap,rssi\n1,r,a,-50\n1,r,b,-50\n1,s,c,-50\n", "line 4: room differs"),
    ("scan,room,transmitter,rssi\n1,r,a,-50\n1,s,b,-50\n", "line 3: room differs"),
    ('{"s": {"wifi": {"a": -50}}, "l": "r"}\n{"s": 3}\n', "line 2: not a FIND3 scan"),
    ("room,a,b\nKüche,-50,-60\n".encode("cp1252"), "line 2: not UTF-8"),
    (gzip.compress(b"room,a,b\nr,-50,-60\n")[:-9], "gzip data is damaged"),
    (b"PK\x03\x04 and no more", "not a readable .xlsx"),
]


@pytest.mark.parametrize(("text", "cause"), REFUSALS, ids=[cause for _, cause in REFUSALS])
def test_a_refusal_names_the_file_and_the_cause(save, text, cause):
    with pytest.raises(TableError, match=f"survey.csv.*{cause}"):
        read_survey(save(text))


def test_a_hint_must_name_a_column(save):
    with pytest.raises(TableError, match="--column x=Ost: no columns"):
        read_survey(save("room,a,b\nr,-50,-60\n"), Hints({"x": "Ost"}))


def test_of_two_sheets_with_data_one_must_be_chosen(tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "survey.xlsx"
    for title in ("Ground", "Upper"):
        sheet = book.create_sheet(title)
        sheet.append(["room", "a", "b"])
        sheet.append([title, -50, -60])
    book.save(path)
    with pytest.raises(TableError, match="Ground, Upper with --sheet"):
        read_survey(path)
    assert list(read_survey(path, Hints(sheet="upper")).room) == ["Upper"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("room\nHall\n", "no column is named weight"),
        ("room,weight\nHall,-1\n", "line 2: weight"),
        ("x,y,radius,weight\n1,2,,3\n", "line 2: a weight needs either a room, or x, y and radius"),
    ],
)
def test_bad_priors(save, text, cause):
    with pytest.raises(TableError, match=cause):
        read_priors(save(text))


def test_limits_hold_after_unpacking(save):
    megabytes = MAX_BYTES // 2**20 + 1
    workbook = io.BytesIO()
    with (
        zipfile.ZipFile(workbook, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("xl/sharedStrings.xml", "w") as part,
    ):
        for _ in range(megabytes):
            part.write(bytes(2**20))
    for data in (
        gzip.compress(b"," * 2**20) * megabytes,
        workbook.getvalue(),
        b"\n" * (MAX_LINES + 1),
        b"," * (MAX_LINE_BYTES + 1),
    ):
        with pytest.raises(TableError, match="over the limit"):
            read_survey(save(data))


NAMES = [
    "x",
    "y",
    "room",
    "floor",
    "time",
    "date",
    "device",
    "scan",
    "mac",
    "receiver",
    "rssi",
    "a",
    "b",
    "",
]
CELLS = ["", "-50", "-60.5", "1", "100", "0", "1e999", "r", '"', "1,5", "2026-01-02", "10:00", "\0"]


@given(
    st.lists(st.sampled_from(NAMES), max_size=6, unique=True),
    st.lists(st.lists(st.sampled_from(CELLS), min_size=6, max_size=6), max_size=4),
)
def test_no_table_causes_anything_but_a_refusal(tmp_path_factory, header, rows):
    path = tmp_path_factory.getbasetemp() / "random.csv"
    path.write_text("\n".join(";".join(row[: len(header)]) for row in [header, *rows]))
    with contextlib.suppress(TableError):
        survey = read_survey(path)
        assert (survey.has_xy | (survey.room != "")).all()
