"""Rooms from GeoJSON and IMDF, and back to GeoJSON. All the maps here are made up."""

import io
import json
import zipfile
from itertools import count

import numpy as np
import pyproj
import pytest
import shapely

from radiofix_estimator.surveys import read_survey
from radiofix_schemas.earth import Earth
from radiofix_schemas.errors import RadiofixError
from radiofix_schemas.limits import MAX_SITE_BYTES
from radiofix_schemas.site import Site, parse_site_or_map, read_site_file
from radiofix_site.modelling.imports import add_import
from radiofix_site.modelling.models import ActiveModels
from radiofix_site.plans.description import drawing_doubts, import_site
from radiofix_site.plans.renaming import rename_floor, rename_room
from radiofix_site.reports.geojson import drawn_areas
from radiofix_store import open_store
from tests.support.geography import HALL, radiofix, survey_text


@pytest.fixture
def store(tmp_path):
    with open_store(f"sqlite:///{tmp_path}/store.db") as opened:
        yield opened


def box(x, y=0, width=4, depth=5):
    return shapely.box(x, y, x + width, y + depth)


def drawn(name, shape):
    return {"name": name, "geometry": shapely.geometry.mapping(shape)}


def in_degrees(points):
    return np.array([HALL.lat_lon(x, y, 9)[::-1] for x, y in points])


def feature(shape, convert=in_degrees, **properties):
    geometry = shape and shapely.geometry.mapping(shapely.transform(shape, convert))
    return {"type": "Feature", "geometry": geometry, "properties": properties}


def collection(*features, **members):
    return json.dumps({"type": "FeatureCollection", "features": features, **members}).encode()


def load(store, data, **options):
    """Import a file, and return what the import has to say."""
    import_site(store, parse_site_or_map(data, "map").model_copy(update=options))
    return "\n".join(drawing_doubts(store, ActiveModels(store)))


def names(store, kind="rooms"):
    return {f.name: [area.name for area in getattr(f, kind)] for f in store.site.get().floors}


def shapes(site):
    return {
        (floor.name, kind, area.name): shapely.geometry.shape(dict(area.geometry))
        for floor in site.floors
        for kind in ("rooms", "zones")
        for area in getattr(floor, kind)
    }


def campus(earth):
    court = box(0, 0, 500, 40) - box(200, 10, 30, 20)
    upper = {"name": "Attic", "rooms": [drawn("Far", box(490, 480)), drawn("007", box(-3, -2))]}
    lower = {"name": "Cellar", "rooms": [drawn("Court", court)], "zones": [drawn("=Dock", box(1))]}
    return Site(floors=[lower, upper], earth=earth)


@pytest.mark.parametrize(
    "earth",
    [
        Earth(lat=60, lon=25, x=12, y=-7, bearing=37),
        Earth(lat=-16.8, lon=179.998, bearing=10),
        None,
    ],
)
def test_an_export_imports_as_the_same_rooms(tmp_path, earth):
    site, file = campus(earth), tmp_path / "rooms.geojson"
    (tmp_path / "site.json").write_text(site.model_dump_json())
    radiofix("site", "import", tmp_path / "site.json", "--data-dir", tmp_path)
    radiofix("site", "export", "-o", file, "--data-dir", tmp_path)
    for one in json.loads(file.read_text())["features"]:
        for part in shapely.get_parts(shapely.geometry.shape(one["geometry"])):
            assert part.exterior.is_ccw
            assert not earth or part.length < 0.1  # and so does not circle the Earth
    other = "--data-dir", tmp_path, "--site", "other"
    with open_store(f"sqlite:///{tmp_path}/store.db", "other") as store:
        assert load(store, file.read_bytes()).count("import") == (earth is None)
    again = Site.model_validate_json(
        radiofix("site", "export", *other).stdout.replace('"images": {}', '"v": 1')
    )
    assert (again.earth, [*shapes(again)]) == (earth, [*shapes(site)])
    for key, shape in shapes(site).items():
        assert shapely.hausdorff_distance(shape, shapes(again)[key]) < 0.005
    with pytest.raises(RadiofixError, match="is a map, not a site file"):
        read_site_file(file)


def test_rooms_keep_their_size_and_place_where_an_editor_drops_the_frame(store):
    site = campus(Earth(lat=60, lon=25, bearing=37))
    load(store, collection(*json.loads("".join(drawn_areas(site)))["features"]))
    again = store.site.get()
    old, new = (
        shapely.get_coordinates(shapely.orient_polygons([*shapes(one).values()]))
        for one in (site, again)
    )
    assert np.hypot(*(new - new[0]).T) == pytest.approx(np.hypot(*(old - old[0]).T), abs=0.005)
    back = np.array([site.earth.xy(*again.earth.lat_lon(*point, 9)) for point in new])
    assert back == pytest.approx(old, abs=0.005)


@pytest.mark.parametrize(
    ("code", "crs"),
    [
        (3067, {"type": "name", "properties": {"name": "urn:ogc:def:crs:EPSG::3067"}}),
        (3879, {"type": "name", "properties": {"name": "urn:ogc:def:crs:EPSG:6.6:3879"}}),
        (3857, {"type": "name", "properties": {"name": "EPSG:3857"}}),
        (32635, {"type": "EPSG", "properties": {"code": 32635}}),
        (4326, {"type": "name", "properties": {"name": "urn:ogc:def:crs:OGC:1.3:CRS84"}}),
    ],
)
def test_a_layer_from_qgis(store, code, crs):
    def convert(points):
        transformer = pyproj.Transformer.from_crs(4326, code, always_xy=True)
        return np.column_stack(transformer.transform(*in_degrees(points).T))

    store.site.put(Site(earth=HALL))
    lab = box(0, 0, 20, 10) - box(5, 2)
    data = collection(
        feature(shapely.MultiPolygon([lab]), convert, fid=1, NAME="Lab", Floor=2.0, building="A"),
        feature(box(30) | box(40, depth=6), convert, Room_Name="Store", Floor="B1"),
        feature(None, NAME="Deleted"),
        crs=crs,
    )
    notes = load(store, data)
    assert [*names(store).items()] == [("B1", ["Store", "Store (2)"]), ("2", ["Lab"])]
    assert shapely.hausdorff_distance(shapes(store.site.get())["2", "rooms", "Lab"], lab) < 0.005
    assert ("1 with no geometry" in notes, "numbered: Store (2)" in notes) == (True, True)


def test_a_drawing_from_geojson_io(store):
    bow = shapely.Polygon([(10, 0), (14, 4), (14, 0), (10, 4)])
    notes = load(
        store,
        collection(
            feature(box(0)),
            feature(box(5), name="Room (2)"),
            feature(bow, name="Bow\n" + "w" * 80),
            feature(box(20)),
            feature(shapely.Point(2, 2), name="Fire exit"),
            feature(shapely.Point(3, 3)),
            feature(shapely.LineString([(0, 0), (9, 9)])),
        ),
    )
    assert [name[:8] for name in names(store)["1"]] == [
        "Room",
        "Room (2)",
        "Bow wwww",
        "Bow wwww",
        "Room (3)",
    ]
    assert shapes(store.site.get())["1", "zones", "Fire exit"].area == pytest.approx(4)
    assert ("1 as points with no name, 1 as lines" in notes, "mended: Bow" in notes) == (True, True)


def test_an_export_of_openstreetmap(store):
    level = {"reltags": {"type": "level", "level": "2", "name": "Roof"}}
    data = collection(
        feature(box(0, 0, 50, 50), building="university", name="Main", **{"@id": "way/1"}),
        feature(box(0, 0, 50, 50), indoor="level", level="0"),
        feature(box(0), indoor="room", level="1", name="Aula", ref="1.01", **{"name:sv": "Salen"}),
        feature(box(5), indoor="room", level="0", ref="0.12", room="office"),
        feature(box(10), indoor="room", level="-1-1", room="stairs"),
        feature(box(15), indoor="room", level="0;1", repeat_on="2", amenity="toilets"),
        feature(box(20).exterior.simplify(0), other_tags='"indoor"=>"corridor","level"=>"0"'),
        feature(box(25), tags={"buildingpart": "room", "name": "213"}, relations=[level]),
        feature(box(30), indoor="room", name="Nowhere"),
        feature(shapely.Point(0, 0), entrance="emergency", level="0"),
        feature(shapely.Point(5, 0), door="yes", level="0"),
    ).replace(b"LinearRing", b"LineString")
    notes = load(store, data, language="sv")
    assert [*names(store).items()] == [
        ("-1", ["Stairs"]),
        ("0", ["0.12", "Stairs", "Toilets", "Corridor"]),
        ("1", ["Salen", "Stairs", "Toilets"]),
        ("2", ["Toilets", "213"]),
    ]
    assert names(store, "zones")["0"] == ["Emergency fire exit"]
    assert ("2 as outlines" in notes, "1 with no level" in notes) == (True, True)


def zipped(files):
    with zipfile.ZipFile(
        packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1
    ) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return packed.getvalue()


def venue():
    ids, layers = count(), {}

    def add(kind, shape, **properties):
        own = feature(shape, **properties) | {"id": f"id-{next(ids)}", "feature_type": kind}
        layers.setdefault(kind, []).append(own)
        return own["id"]

    upper, ground, annex = (
        add("level", box(0, 0, 99, 9), ordinal=at, short_name={"fi": short}, name={"fi": name})
        for at, short, name in [(1, "Y", "Yläkerta"), (0, "K", "Katutaso"), (0, "K", "Siipi")]
    )
    cafe = {"en-GB": "Cafe", "fi": "Kahvila"}
    units = [
        add("unit", box(5 * at), category=category, name=name, level_id=level)
        for at, (category, name, level) in enumerate([
            ("foodservice", cafe, ground), ("walkway", None, ground), ("room", None, annex),
            ("restroom.female", None, upper), ("column", None, upper), ("opentobelow", None, upper),
            ("elevator", None, upper), ("room", None, "gone"),
        ])
    ]  # fmt: skip
    add("occupant", None, name={"fi": "Apteekki"}, anchor_id=add("anchor", None, unit_id=units[2]))
    add("amenity", shapely.Point(1, 1), category="foodservice", name=cafe, unit_ids=units[:1])
    add("amenity", shapely.Point(6, 1), category="defibrillator", unit_ids=[units[1], units[3]])
    for category in "emergencyexit", "pedestrian":
        add("opening", shapely.LineString([(5, 0), (6, 0)]), category=category, level_id=ground)
    files = {f"Mall/{kind}.geojson": collection(*own) for kind, own in layers.items()}
    return files | {
        "Mall/manifest.json": '{"language": "fi-FI"}',
        "__MACOSX/Mall/._unit.geojson": "\0",
    }


def test_an_imdf_archive(store, tmp_path):
    assert "2 as walls, columns or voids, 1 with no geometry or no known" in load(
        store, zipped(venue())
    )
    rooms = [("K", ["Kahvila", "Walkway", "Apteekki"]), ("Y", ["Restroom female"])]
    assert [*names(store).items()] == rooms
    zones = {"K": ["Defibrillator", "Emergency fire exit"], "Y": ["Elevator", "Defibrillator"]}
    assert names(store, "zones") == zones

    store.site.put(Site(floors=[{"name": "Katutaso"}, {"name": "2"}]))
    (tmp_path / "mall.zip").write_bytes(zipped(venue()))
    options = "--data-dir", tmp_path, "--language", "en", "--floor", "Y=2"
    assert (
        "floors: 2, rooms: 4" in radiofix("site", "import", tmp_path / "mall.zip", *options).stdout
    )
    assert names(store) == {"Katutaso": ["Cafe", "Walkway", "Apteekki"], "2": ["Restroom female"]}


def test_a_map_is_added_to_what_the_site_has(store):
    floor = {
        "name": "1",
        "plan": {"image": "plan", "scale": 0.1},
        "rooms": [drawn("Lab", box(0)), drawn("Hall", box(5))],
        "zones": [drawn("Dock", box(1))],
        "walls": [{"coordinates": [(0, 0), (1, 1)]}],
        "transmitters": [{"id": "a", "x": 1, "y": 1}],
    }
    store.site.put(before := Site(floors=[floor], earth=HALL), {"plan": b"picture"})
    data = collection(
        feature(box(0, width=3), name="LAB", level=1),
        feature(box(10), name="Den", level=1),
        feature(box(0), name="Boiler", level=0),
    )
    notes = load(store, data)
    assert ("their own: Lab" in notes, "(1), and were added: 0" in notes) == (True, True)
    after = store.site.get()
    assert [*names(store).items()] == [("0", ["Boiler"]), ("1", ["Lab", "Hall", "Den"])]
    assert dict(after.floors[1], rooms=0) == dict(before.floors[0], rooms=0)
    assert (after.earth, store.site.image("plan")) == (HALL, b"picture")
    assert shapes(after)["1", "rooms", "Lab"].bounds == (0, 0, 3, 5)

    rename_floor(store, "1", "Ground")
    rename_room(store, None, "Den", "Study")
    renamed = store.site.get()
    assert drawing_doubts(store, ActiveModels(store)) == []
    assert (load(store, data), store.site.get()) == ("", renamed)


def test_rooms_with_no_level_go_on_the_only_floor_or_the_one_named(store, tmp_path):
    data = collection(feature(box(0), name="Lab"))
    for floor in "3", "4":
        (tmp_path / "survey.csv").write_text(survey_text([0], floor))
        add_import(store, read_survey(tmp_path / "survey.csv"), "scan", floor)
        if floor == "3":
            load(store, data)
    with pytest.raises(RadiofixError, match="does not say which floor"):
        load(store, data)
    load(store, data, floor_names={"": "4"})
    assert names(store) == {"3": ["Lab"], "4": ["Lab"]}
    earth, lab = store.site.get().earth, shapes(store.site.get())["3", "rooms", "Lab"]
    assert HALL.xy(*earth.lat_lon(*lab.centroid.coords[0])) == pytest.approx((2, 2.5), abs=0.02)


ROOM = feature(box(0), name="Lab")
BAD = {
    "has no polygon or named point": collection,
    "must be a list": lambda: b'{"type": "FeatureCollection", "features": [1]}',
    "TopoJSON": lambda: b'{"type": "Topology"}',
    "feature 2 is damaged": lambda: collection(
        ROOM, {"geometry": {"type": "Polygon", "coordinates": [[1]]}}
    ),
    "too large": lambda: collection(feature(box(0), lambda points: points * 1e9)),
    "longitude first": lambda: collection(feature(box(0), lambda points: points / 1e5 + (35, 139))),
    "swapped": lambda: collection(feature(box(0), lambda points: in_degrees(points)[:, ::-1])),
    "no EPSG code": lambda: collection(ROOM, crs={"properties": {"name": "Local grid"}}),
    "from EPSG:99999": lambda: collection(ROOM, crs={"properties": {"name": "EPSG:99999"}}),
    "limit of 200": lambda: collection(feature(box(0), level="1-900")),
    "damaged or locked": lambda: zipped(venue())[:-40],
    "lacks them": lambda: zipped({"rooms.shp": ""}),
    "unit.geojson is not JSON": lambda: zipped(venue() | {"Mall/unit.geojson": "{"}),
    "two of unit.geojson": lambda: zipped(venue() | {"Other/unit.geojson": "{}"}),
    "limit of 1,000": lambda: zipped(dict.fromkeys(map(str, range(1001)), "")),
    "once unpacked": lambda: zipped({"unit.geojson": bytes(MAX_SITE_BYTES + 1)}),
}


@pytest.mark.parametrize("cause", BAD)
def test_a_bad_map_is_refused_and_changes_nothing(store, cause):
    store.site.put(before := campus(HALL).model_copy(update={"floors": campus(HALL).floors[:1]}))
    with pytest.raises(RadiofixError, match=f"map.*{cause}"):
        load(store, BAD[cause]())
    assert store.site.get() == before


def test_a_long_tangled_outline_is_refused_and_not_mended(store):
    tangle = shapely.Polygon(np.random.default_rng(0).uniform(0, 50, (5_000, 2)))
    with pytest.raises(RadiofixError, match="'Knot' crosses itself"):
        load(store, collection(feature(tangle, name="Knot")))


def test_a_site_in_metres_must_be_placed_first(store):
    store.site.put(campus(None))
    with pytest.raises(RadiofixError, match="has no place on Earth"):
        load(store, "".join(drawn_areas(campus(HALL))).encode())
