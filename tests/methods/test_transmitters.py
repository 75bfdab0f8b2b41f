"""A model from transmitter positions, with no survey."""

from dataclasses import replace

import numpy as np
import pytest

from radiofix.simulation import office
from radiofix_estimator.core.scans import Scans
from radiofix_estimator.model import Model
from radiofix_estimator.surveys import Hints, read_scans
from radiofix_estimator.surveys.positions import read_positions
from radiofix_estimator.training.from_positions import fit_positions
from radiofix_schemas.errors import RadiofixError

CLEAN = "id,x,y,floor\na,0,0,1\nb,10.5,0,1\nc,0,8,1\n"


@pytest.fixture
def read(tmp_path):
    def read(text, hints=None):
        (tmp_path / "positions.csv").write_bytes(text.encode())
        return read_positions(tmp_path / "positions.csv", hints)

    return read


def errors(located, scans):
    return np.linalg.norm(located.posterior.best.xy - scans.xy, axis=1)


@pytest.mark.parametrize("offset", [0, -15])
def test_the_office_is_located_whatever_the_power(read, offset):
    radio = office()
    rows = [",".join(map(str, each)) for each in radio.transmitters]
    model = Model.from_bytes(fit_positions(read("\n".join(["mac,x,y,floor", *rows]))).to_bytes())
    scans = radio.survey(np.random.default_rng(0), repeats=1)
    scans = replace(scans, levels=scans.levels + offset).keep(scans.levels + offset > -95)
    located = model.locate(scans)
    assert errors(located, scans).mean() < 3
    assert (errors(located, scans) <= located.radius95).mean() > 0.95
    assert (located.posterior.best.floor_names == scans.floor).mean() > 0.95


def test_tetam_is_located_from_its_receivers_alone(shared):
    model = fit_positions(read_positions(shared / "data/tetam/receivers.csv"))
    scans = read_scans(shared / "data/tetam/test.csv.gz")
    assert errors(model.locate(scans), scans).mean() <= 3.3


def test_a_device_is_in_the_room_of_the_closest_transmitter(read):
    model = fit_positions(read("id,x,y,room\na,0,0,Hall\nb,10,0,Den\nc,0,8,Loft\n"))
    located = model.locate(Scans.from_readings([{"a": -80, "b": -50, "c": -85}]))
    assert located.posterior.best.room_names.tolist() == ["Den"]


@pytest.mark.parametrize(
    ("text", "hints"),
    [
        (
            "\ufeffTitle\r\n\r\n ID ;X;Y;Floor\r\nC;0;8;1,0\r\n;;;\r\nA;0;0;1\r\nB;10,5;0;1\r\n",
            None,
        ),
        ("name,bssid,x (cm),y (cm),z,floor\nq,a,0,0,2,1\nr,b,1050,0,2,1\ns,c,0,800,2,1\n", None),
        ("id,x,y,floor,Power,note\na,0,0,1,-59,\nb,10.5,0,1,-59,new\nc,0,8,1,-59,\n", None),
        (CLEAN.replace("id,x", "node,east"), Hints({"receiver": "node", "x": "east"})),
    ],
)
def test_a_messy_table_gives_the_same_model(read, text, hints):
    assert fit_positions(read(text, hints)).id == fit_positions(read(CLEAN)).id


@pytest.mark.parametrize(
    "text",
    [
        "id,x,y,ap1\n1,0,0,-50\n2,1,0,-60\n3,2,0,-70\n",
        "id,x,y,ap1\n1,0,0,50\n2,1,0,60\n3,2,0,70\n",
        "scan,transmitter,rssi,x,y\n1,a,-50,0,0\n",
        '{"t": 1, "s": {"wifi": {"a": -50}}, "l": "hall"}\n',
        "",
    ],
)
def test_a_survey_is_not_taken_for_positions(read, text):
    assert read(text) is None


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN + "A,3,3,1\n", "line 5: a is also on line 2"),
        (CLEAN + ",3,3,1\n", "line 5: id is empty"),
        (CLEAN + "d,,,1\n", "line 5: x is empty"),
        (CLEAN + "d,far,3,1\n", 'line 5: x is "far"'),
        (CLEAN + "d,3,3,\n", "line 5: the floor is empty"),
        ("id,x,y\na,0,0\nb,5,0\n", "3 different positions"),
        ("id,lon,lat\na,8.5401,47.3701\nb,8.5402,47.3701\nc,0,0\n", "line 4: .* no position"),
    ],
)
def test_a_bad_table_is_refused_with_its_line(read, text, message):
    with pytest.raises(RadiofixError, match=message):
        read(text)


@pytest.mark.parametrize(
    ("method", "message"),
    [("knn", "Use auto or propagation"), ("propagation:law=linear", "It has power, exponent")],
)
def test_what_needs_a_survey_is_refused(read, method, message):
    with pytest.raises(RadiofixError, match=message):
        fit_positions(read(CLEAN), method)
