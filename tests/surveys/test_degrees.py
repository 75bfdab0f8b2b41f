"""Surveys in latitude and longitude, points in one cell, and long files with no scan column."""

import numpy as np
import pytest
from pyproj import Geod

from radiofix_estimator.surveys import Hints, read_priors, read_scans, read_survey
from radiofix_schemas.errors import RadiofixError

POINTS = [(1.0, 2.0), (4.5, 2.0), (4.5, 8.125), (12.0, 8.0)]


def on_earth(x, y, lat=50.0, lon=8.0):
    """By geodesics, and so not by the code that is tested."""
    lon, lat, _ = Geod(ellps="WGS84").fwd(lon, lat, np.degrees(np.arctan2(x, y)), np.hypot(x, y))
    return round(lat, 9), round(lon, 9)


def table(header, row, **where):
    mark = ";" if header.endswith(";") else ","
    cells = (
        dict(zip(("lat", "lon"), on_earth(x, y, **where), strict=True), x=x, y=y) for x, y in POINTS
    )
    rows = ((row(**own) if callable(row) else row.format(**own)) for own in cells)
    return f"{header}a{mark}b\n" + "".join(f"{own}{mark}-50{mark}-60\n" for own in rows)


def in_minutes(angle, side):
    return f"{int(angle)}°{int(angle * 60 % 60)}′{angle * 3600 % 60:.5f}″{side}"


@pytest.mark.parametrize(
    ("header", "row", "columns"),
    [
        ("Latitude,Longitude,", "{lat},{lon}", {}),
        ("lng,lat,", "{lon},{lat}", {}),
        ("x (deg),y (deg),", "{lon},{lat}", {}),
        ("X,Y,", "{lon},{lat}", {}),
        ("# X, Y, HEADING,", "{lat}, {lon}, 0", {}),
        ("x,y,", "{lat},{lon}", {"lat": "x", "lon": "y"}),
        ("Breite,Länge,", "{lat},{lon}", {"lat": "Breite", "lon": "Länge"}),
        ("lat;lon;", lambda lat, lon, **_: f"{lat};{lon}".replace(".", ","), {}),
        ("lat,lon,", "{lat}° N,E {lon}", {}),
        ("lat,lon,", lambda lat, lon, **_: f"{in_minutes(lat, 'N')},{in_minutes(lon, 'E')}", {}),
        ("x,y,lat,lon,", "{y},{x},{lat},{lon}", {"lat": "lat", "lon": "lon"}),
        ("x,y,lat,lon,", ",,{lat},{lon}", {}),
        ("x,y,lat,lon,", "{lat},{lon},{lat},{lon}", {}),
        ("WKT,", "SRID=4326;POINT({lon} {lat})", {}),
        ("lat/lng,", '"{lat}, {lon}"', {}),
        ("GPS,", '"{lat},{lon}"', {}),
        ("where,", '"geo:{lat},{lon}"', {}),
        ("where,", "\"{{'lat': {lat}, 'lng': {lon}}}\"", {}),
        ("geometry,", '"{{""type"": ""Point"", ""coordinates"": [{lon}, {lat}]}}"', {}),
        ("where,", '"[{lon}, {lat}]"', {"lonlat": "where"}),
    ],
)
def test_degrees_become_metres(save, header, row, columns):
    survey = read_survey(save(table(header, row)), Hints(columns))
    assert (survey.earth.lat, survey.earth.lon, survey.transmitters) == (50, 8, ("a", "b"))
    assert survey.xy == pytest.approx(np.array(POINTS), abs=0.002)


@pytest.mark.parametrize(
    ("header", "row", "columns"),
    [
        ("LONGITUDE,LATITUDE,", "{x},{y}", {}),
        ("x,y,lat,lon,", "{x},{y},{lat},{lon}", {}),
        ("Ground Truth,", '"[{x}, {y}]"', {}),
        ("estimate,truth,", '"(0, 0)","({x},{y})"', {}),
        ('"(x, y)",', '"{x},{y}"', {}),
        ("position,", "{x} {y}", {}),
        ("position,", '"({x}, {y}, 1.2)"', {}),
        ("position (cm),", lambda x, y, **_: f"{x * 100}|{y * 100}", {}),
        ("position;", lambda x, y, **_: f'"({x}; {y})"'.replace(".", ","), {}),
        ("position;", "[{x}, {y}]", {}),
        ("location,", '"({x}, {y})"', {}),
        ("where,", "[ {x}  {y}]", {}),
        ("where,", "POINT Z ({x} {y} 0)", {}),
        ("where,", '"(np.float64({x}), np.float64({y}))"', {}),
        ("where,", '"{{""y"": {y}, ""x"": {x}}}"', {}),
        ("where,", "x={x} y={y}", {}),
        ("u,v,", '"(0, 1)","({x}, {y})"', {"point": "v"}),
        ("u,v,", '"(0, 1)","({x}, {y})"', {"x": "v", "y": "v"}),
    ],
)
def test_metres_stay_metres(save, header, row, columns):
    survey = read_survey(save(table(header, row)), Hints(columns))
    assert (survey.earth, survey.transmitters) == (None, ("a", "b"))
    assert survey.xy == pytest.approx(np.array(POINTS))


@pytest.mark.parametrize(
    ("header", "row"),
    [("room,gyro,", 'hall,"[{x}, {y}]"'), ("label,", "{x:.0f} 1"), ("room,", '"({x}, {y})"')],
)
def test_what_may_be_no_point_is_left_alone(save, header, row):
    survey = read_survey(save(table(header, row)))
    assert (survey.has_xy.any(), all(survey.room)) == (False, True)


@pytest.mark.parametrize(
    ("lat", "lon", "row"),
    [
        (-16.8, 179.99995, "{lat},{lon}"),
        (35.6, 139.7, "{lon},{lat}"),  # swapped
        (40.7, -74.0, lambda lat, lon, **_: f"{lat},{lon + 360}"),
        (-33.4, -70.6, lambda lat, lon, **_: f"{-lat} S,{-lon} W"),
    ],
)
def test_anywhere_on_earth(save, lat, lon, row):
    survey = read_survey(save(table("lat,lon,", row, lat=lat, lon=lon)))
    assert survey.xy - survey.xy[0] == pytest.approx(np.array(POINTS) - POINTS[0], abs=0.002)
    assert survey.earth.lat_lon(*survey.xy[3]) == pytest.approx(on_earth(12, 8, lat, lon), abs=1e-7)


def test_anyplace_s_columns_are_known_in_any_order(save):
    text = table("HEADING,Y,X,", "0,{lon},{lat}").replace("a,b", "0200000000aa,0200000000bb")
    assert read_survey(save(text)).xy == pytest.approx(np.array(POINTS), abs=0.002)


def test_no_fix_is_no_place_and_a_stray_is_named(save):
    text, said = table("lat,lon,", "{lat},{lon}"), []
    assert len(read_survey(save(text + "0,0,-50,-60\n,,-50,-60\n"), log=said.append)) == 4
    assert "no GPS fix left out: 2" in said[0]
    stray = save(text + "8.0001,50.0001,-50,-60\n")
    with pytest.raises(RadiofixError, match=r"line 6: .* km from the middle"):
        read_survey(stray)
    assert read_scans(stray).has_xy.tolist() == [True] * 4 + [False]


def test_two_towns_are_not_taken_for_metres(save):
    far = table("", "{lat},{lon}", lat=52.5, lon=13.4).partition("\n")[2]
    with pytest.raises(RadiofixError, match="km from the middle"):
        read_survey(save(table("lat,lon,", "{lat},{lon}") + far))


def test_files_that_share_hints_share_a_frame(save):
    first, hints = save(table("lat,lon,", "{lat},{lon}"), "first.csv"), Hints()
    read_survey(first, hints)
    lat, lon = on_earth(300, 0)
    second = save(table("lat,lon,", "{lat},{lon}", lat=lat, lon=lon))
    assert read_survey(second, hints).xy == pytest.approx(np.add(POINTS, (300, 0)), abs=0.002)
    circle = save(f"lat,lon,radius,weight\n{lat},{lon},5,2\n")
    assert read_priors(circle, hints)[""].places[0].x == pytest.approx(300, abs=0.002)
    with pytest.raises(RadiofixError, match="are in degrees"):
        read_priors(circle)
    with pytest.raises(RadiofixError, match=r"km from .*first\.csv.* swapped"):
        read_survey(save(table("lat,lon,", "{lon},{lat}")), hints)
    metres = save(table("x,y,", "{x},{y}"))
    assert len(read_scans(metres, hints)) == 4
    with pytest.raises(RadiofixError, match=r"is in metres, but .*first\.csv"):
        read_survey(metres, hints)
    read_survey(metres, hints := Hints())
    with pytest.raises(RadiofixError, match="has no place on Earth"):
        read_survey(first, hints)


READINGS = [
    (x, lap, ap, -40 - 10 * x - 3 * lap - ap) for x in (1, 2) for lap in (1, 2) for ap in (1, 2, 3)
]


@pytest.mark.parametrize("lap", ["lap", "sample"])  # of which only the second names a scan
@pytest.mark.parametrize("order", [(0, 1, 2), (1, 0, 2), (0, 2, 1), (2, 0, 1)])
def test_long_files_are_told_apart_by_place(save, order, lap):
    rows = sorted(READINGS, key=lambda row: [row[at] for at in order])
    text = f"x,{lap},AP index,RSS,y\n" + "".join("{},{},{},{},0\n".format(*row) for row in rows)
    survey = read_survey(save(text))
    assert sorted(np.column_stack([survey.xy[:, 0], survey.dense()]).tolist()) == [
        [1, -57, -58, -59],
        [1, -54, -55, -56],
        [2, -67, -68, -69],
        [2, -64, -65, -66],
    ]


def test_a_missed_reading_does_not_shift_the_later_ones(save):
    survey = read_survey(save("room,ap,rssi\nr,a,-50\nr,a,-51\nr,b,-61\nr,a,-52\nr,b,-62\n"))
    assert [survey.readings(row).get("b") for row in range(3)] == [None, -61, -62]
    with pytest.raises(RadiofixError, match="--column scan=NAME"):
        read_scans(save("ap,rssi\na,-50\nb,-60\na,-51\n"))


@pytest.mark.parametrize(
    ("name", "scans", "size", "lat"),
    [
        ("degrees_radio_map.txt", 56, (18, 9), 50),
        ("wardrive.csv", 30, (8, 4), 50.1),
        ("long_no_scan_column.csv", 28, (18, 9), None),
        ("point_in_one_cell.csv", 28, (18, 9), None),
    ],
)
def test_files_that_were_refused(shared, name, scans, size, lat):
    survey = read_survey(shared / "faults" / name)
    assert (len(survey), survey.earth and survey.earth.lat) == (scans, lat)
    assert np.ptp(survey.xy, axis=0) == pytest.approx(size, abs=0.1)
    assert (survey.counts == len(survey.transmitters)).all()
