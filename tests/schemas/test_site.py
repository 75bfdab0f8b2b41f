import json

import pyproj
import pytest

from radiofix_schemas.earth import Earth
from radiofix_schemas.errors import RadiofixError
from radiofix_schemas.site import read_site_file

SQUARE = {"type": "Polygon", "coordinates": [[[0, 0], [4, 0], [4, 4], [0, 4], [0, 0]]]}
ROOM = {"name": "lab", "geometry": SQUARE}
OPEN = {"type": "Polygon", "coordinates": [SQUARE["coordinates"][0][:-1]]}


def test_a_site_file_from_windows_reads(tmp_path):
    path = tmp_path / "site.json"
    path.write_text(json.dumps({"floors": [{"name": 3.0, "rooms": [ROOM]}]}), "utf-8-sig")
    (floor,) = read_site_file(path).floors
    assert (floor.name, floor.rooms[0].name) == ("3", "lab")


@pytest.mark.parametrize(
    ("site", "cause"),
    [
        ({"floors": [{"name": 3}, {"name": "3.0"}]}, "2 floors are named '3'"),
        ({"floors": [{"name": 1, "rooms": [ROOM], "zones": [ROOM]}]}, "floors.0: 2 rooms or zones"),
        ({"floors": [{"name": 1, "room": []}]}, "floors.0.room: is not a known field"),
        ({"floors": [{"name": 1, "walkable": [OPEN]}]}, "must end at its first point"),
        ({"floors": [{"name": 1, "plan": {"image": "a", "scale": 1}}]}, "not in images"),
        ({"images": {"a": "PHN2Zy8+"}}, "PNG, JPEG or WebP"),
        ({"v": 0}, "no format 0"),
    ],
)
def test_a_wrong_site_file_is_refused_with_the_place_and_cause(tmp_path, site, cause):
    path = tmp_path / "site.json"
    path.write_text(json.dumps(site))
    with pytest.raises(RadiofixError, match=f"site.json: .*{cause}"):
        read_site_file(path)


def test_a_site_file_of_a_later_release_asks_for_an_upgrade(tmp_path):
    (tmp_path / "site.json").write_text('{"v": 2, "storeys": []}')
    with pytest.raises(RadiofixError, match="from a newer radiofix; upgrade"):
        read_site_file(tmp_path / "site.json")


@pytest.mark.parametrize(
    ("lat", "lon"), [(60, 25), (-33.9, 151.2), (0, 0), (-16.8, 180), (89, -70)]
)
def test_both_conversions_agree_with_each_other_and_with_proj(lat, lon):
    proj = pyproj.Proj(proj="ortho", lat_0=lat, lon_0=lon, ellps="WGS84")
    upright, turned = Earth(lat=lat, lon=lon), Earth(lat=lat, lon=lon, x=-7e3, y=5e6, bearing=125)
    for x, y in (500, 500), (-3, 0.5), (-20_000, 15_000):
        assert proj(*upright.lat_lon(x, y, 12)[::-1]) == pytest.approx((x, y), abs=1e-3)
        point = turned.x + x, turned.y + y
        assert turned.xy(*turned.lat_lon(*point, 12)) == pytest.approx(point, abs=1e-3)


def test_a_frame_is_the_same_by_any_of_its_points():
    earth = Earth(lat=48.1, lon=11.5, bearing=30)
    lat, lon = earth.lat_lon(40, 10)
    assert earth.agrees_with(Earth(lat=lat, lon=lon, x=40, y=10, bearing=390))
    assert not earth.agrees_with(Earth(lat=lat, lon=lon, bearing=30))
    assert not earth.agrees_with(Earth(lat=48.1, lon=11.5, bearing=31))


def test_metres_become_degrees():
    # At 45 degrees, one degree is 111,132 m of latitude and 78,847 m of longitude.
    assert Earth(lat=45, lon=7).lat_lon(78.847, 111.132) == pytest.approx((45.001, 7.001), abs=2e-7)
    east = Earth(lat=45, lon=7, x=10, y=10, bearing=90)
    assert east.lat_lon(10, 88.847) == pytest.approx((45, 7.001), abs=2e-7)
    assert east.lat_lon(121.132, 10) == pytest.approx((44.999, 7), abs=2e-7)
