import json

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


def test_metres_become_degrees():
    # At 45 degrees, one degree is 111,132 m of latitude and 78,847 m of longitude.
    assert Earth(lat=45, lon=7).lat_lon(78.847, 111.132) == pytest.approx((45.001, 7.001), abs=2e-7)
    east = Earth(lat=45, lon=7, x=10, y=10, bearing=90)
    assert east.lat_lon(10, 88.847) == pytest.approx((45, 7.001), abs=2e-7)
    assert east.lat_lon(121.132, 10) == pytest.approx((44.999, 7), abs=2e-7)
