"""`POST locate` and `POST /v1/geolocate`, on scans of the simulated office unless they are real."""

import asyncio
import json
import logging
import math
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from radiofix_broker.client import statuses
from radiofix_dashboard import ichnaea, tracking
from radiofix_dashboard.api import dependencies
from radiofix_dashboard.gathering import Gatherer
from radiofix_estimator.core import Scans
from radiofix_estimator.surveys import read_survey
from radiofix_estimator.tracking.locator import Locator
from radiofix_estimator.training.fitting import fit
from radiofix_schemas.earth import Earth
from radiofix_schemas.groups import Description
from radiofix_schemas.limits import MAX_FRAME_BYTES
from radiofix_schemas.messages import Location
from radiofix_schemas.site import Site
from radiofix_site.devices.groups import describe
from radiofix_site.devices.renaming import rename_device
from radiofix_site.plans.renaming import rename_room
from radiofix_site.tokens import Tokens
from tests.support.dashboard import serving
from tests.support.fits import cached_fit
from tests.support.hospital import area
from tests.support.live import office_model, office_scan
from tests.support.mqtt import Probe
from tests.support.ranges import Hall
from tests.support.waiting import wait_until
from tests.support.ward import bearer

EARTH = Earth(lat=52.5, lon=13.4, bearing=30)
HERE, THERE = office_scan(4, 3), office_scan(28, 13)
ELSEWHERE = {f"0a:00:00:00:00:{n:02x}": -50.0 - n for n in range(20)}


@pytest.fixture
def site(store_url, embedded, monkeypatch):
    """With a worker, and a model that it has only just been given."""
    monkeypatch.setattr(tracking, "ANSWER_SECONDS", 60)  # for a busy machine
    with serving(embedded.url, store_url, worker=True) as dashboard:
        dashboard.store.models.push(office_model())
        wait_until(lambda: '"workers":1' in first_frame(dashboard), "the worker's status")
        yield dashboard


@pytest.fixture
def placed(served):
    """With no worker."""
    served.store.models.push(office_model())
    served.store.site.put(Site(earth=EARTH))
    return served


def first_frame(dashboard):
    with dashboard.api.stream("GET", "stream") as response:
        return next(line for line in response.iter_lines() if line.startswith("data"))


def locate(dashboard, rssi=HERE, **fields):
    response = dashboard.api.post("locate", json={"rssi": rssi, **fields})
    assert response.status_code == 200, response.text
    return Location.model_validate_json(response.content)


def refused(dashboard, headers=None, **fields):
    response = dashboard.api.post("locate", json={"rssi": HERE} | fields, headers=headers)
    return f"{response.status_code} {response.json().get('detail')}"


def networks(rssi, **more):
    return [{"macAddress": mac, "signalStrength": level, **more} for mac, level in rssi.items()]


def geolocate(dashboard, wifi=None, key=None, **options):
    options |= {"json": {"wifiAccessPoints": wifi}} if wifi else {}
    params = {} if key is None else {"key": key}
    return dashboard.api.post(f"{dashboard.url}/v1/geolocate", params=params, **options)


def failure(response):
    error = response.json()["error"]
    assert error["code"] == response.status_code
    return f"{error['code']} {error['errors'][0]['reason']}: {error['message']}"


def test_real_scans_get_the_fixes_of_the_command(shared, stack, monkeypatch):
    monkeypatch.setattr(tracking, "ANSWER_SECONDS", 60)
    survey, test = (read_survey(shared / f"data/flat/{part}.csv.gz") for part in ("survey", "test"))
    model, walk = fit(survey.take(slice(0, None, 10)), "knn:k=5"), test.take(slice(0, 12))
    alone, tracked = (Locator(model).locate(walk, mode) for mode in ("single", "track"))
    assert [fix[:2] for fix in alone] != [fix[:2] for fix in tracked]
    with serving(*stack, worker=True) as site:
        site.store.models.push(model)
        wait_until(lambda: site.api.post("locate", json={"rssi": {}, "device": "x"}).is_success)
        for row, t in enumerate(walk.time.tolist()):
            for fixes, fields in (alone, {}), (tracked, {"device": "robot"}):
                at = locate(site, walk.readings(row), t=t, **fields)
                assert (at.x, at.y, at.radius95, at.t) == (*fixes[row][:2], fixes[row].radius95, t)


def test_a_scan_with_no_device_leaves_nothing(site, caplog):
    store, headers = site.store, bearer(site.store, "app", "locate")
    store.site.put(Site(earth=EARTH))
    key = headers["Authorization"].split()[1]
    with Probe(site.broker, "#") as probe, caplog.at_level(logging.DEBUG):
        at = Location(**site.api.post("locate", json={"rssi": HERE}, headers=headers).json())
        assert geolocate(site, networks(HERE), key).is_success
        assert geolocate(site, networks(HERE), key + "0").is_error
        assert (at.device, at.room, at.model) == ("", "Reception", office_model().id)
        assert (at.lat, at.lon) == EARTH.lat_lon(at.x, at.y)
        assert not [*store.tracks.all(), *store.history.points()]
        locate(site, THERE, device="marker")
        wait_until(lambda: "radiofix/default/location/marker" in probe.latest)
    assert {topic.split("/")[-1] for topic in probe.latest if "/status/" not in topic} == {"marker"}
    # Without the test's own client, and the loggers that only pytest gives a handler.
    records = (one for one in caplog.records if logging.getLogger(one.name).propagate)
    ours = [one.getMessage() for one in records if not one.name.startswith("http")]
    assert not [line for line in ours if key in line or "geolocate" in line]
    audited = site.api.get("audit.csv").text
    assert [word for word in ("sign-in", key, "locate") if word in audited] == ["sign-in"]


def test_a_device_is_tracked_under_any_of_its_names(site):
    assert locate(site, device="app").room == "Reception"
    assert [one["device"] for one in site.api.get("devices").json()] == ["app"]
    wait_until(lambda: [one for one in site.store.history.events() if one.zone == "Reception"])
    rename_device(site.store, "app", "Ada")
    revs = [locate(site, device=name).rev for name in ("Ada", "app", "Ada")]
    assert revs == sorted(set(revs))
    wait_until(lambda: locate(site, device="app").device == "Ada")
    assert [name for name, _ in site.store.tracks.all()] == ["Ada"]
    assert locate(site, {}, device="Ada", move=[0.5, 0], t=None).x is not None
    assert locate(site, device="Ada", t=time.time() - 1).late


def test_concurrent_scans_of_one_device_each_get_their_own_answer(site):
    scans = [office_scan(3 * n + 2, 3, seed=n) for n in range(8)]
    expected = [fix.x for fix in Locator(office_model()).locate(Scans.from_readings(scans))]
    with ThreadPoolExecutor(len(scans)) as threads:
        for fields in {}, {"device": "no-clock"}, {"device": "stopped-clock", "t": 0}:
            answers = threads.map(partial(locate, site, **fields), scans)
            assert [one.scan.x for one in answers] == expected


def test_ranges_locate_a_scan_with_or_without_a_device(site):
    hall = Hall()
    site.store.models.push(model := cached_fit(hall.survey()))
    ranges = hall.scans([(6.0, 5.0)]).ranges.readings(0)
    wait_until(lambda: locate(site, None, device="robot", range=ranges).model == model.id)
    for fields in {}, {"device": "robot"}:
        at = locate(site, None, range=ranges, **fields)
        assert math.dist((at.x, at.y), (6, 5)) < 0.5


def test_who_may_track_which_device(site):
    store = site.store
    describe(store, {"pump": Description("asset", ["pumps"]), "old": Description("person", [])})
    rename_device(store, "old", "nurse")
    viewer, pumps = bearer(store, "v", "viewer"), bearer(store, "p", "locate", groups=["pumps"])
    assert refused(site, viewer) == refused(site, pumps, device="pump") == "200 None"
    for headers, device in (viewer, "pump"), (pumps, "nurse"), (pumps, "old"), (pumps, "new"):
        assert refused(site, headers, device=device).startswith("403 you may not track")

    store.enrolment.add([("keys", "c2:00:00:00:00:01")])
    assert refused(site, device="keys").startswith("409 that device is a tag")
    with Probe(site.broker) as probe:
        probe.send("radiofix/default/status/agent/old", statuses.online())
        wait_until(lambda: "409 that device has an agent" in refused(site, device="nurse"))
        probe.send("radiofix/default/status/agent/old", statuses.OFFLINE)
        wait_until(lambda: refused(site, device="nurse") == "200 None")


def test_a_locate_token_learns_nothing_of_a_device_that_it_did_not_begin(site):
    app, other = (bearer(site.store, name, "locate") for name in ("app", "other"))
    locate(site, device="nurse")
    for fields in {}, {"rssi": {}, "move": [0, 0]}, {"t": time.time() - 1}:
        assert refused(site, app, device="nurse", **fields).startswith("403 something else")

    def is_late(**fields):
        scan = {"rssi": HERE, "device": "visitor", **fields}
        return site.api.post("locate", json=scan, headers=app).json()["late"]

    assert not any(is_late(seq=seq) for seq in (5, 6, 0))
    assert [is_late(boot=1, seq=2), is_late(boot=1, seq=1), is_late(boot=2, seq=0)] == [0, 1, 0]
    rename_device(site.store, "visitor", "Ada")
    for name in "visitor", "Ada":
        assert refused(site, app, device=name) == "200 None"
        assert refused(site, other, device=name).startswith("403 something else")
    locate(site, device="Ada")
    assert refused(site, app, device="Ada").startswith("403 something else")
    assert site.api.delete("device", params={"name": "nurse"}).is_success
    wait_until(lambda: refused(site, app, device="nurse") == "200 None")


def test_it_follows_the_model_and_the_site_as_a_worker_does(site):
    store, first, second = site.store, office_model(), office_model("knn:k=3")

    def check(room, model):
        alone, names = locate(site), (f"app-{room}-{model.id}-{n}" for n in range(10**6))
        assert (alone.room, alone.model) == (room, model.id)
        own = {"x", "y", "floor", "room", "radius95", "lat", "scan", "floors", "rooms", "model"}
        expected = alone.model_dump(include=own)
        wait_until(lambda: locate(site, device=next(names)).model_dump(include=own) == expected)

    check("Reception", first)
    rename_room(store, "1", "Reception", "Lobby")
    store.models.push(second)
    check("Lobby", second)
    store.models.rollback()
    check("Lobby", first)
    floors = [{"name": "1", "rooms": [area("Atrium", -5, -5, 40, 20)]}]
    store.site.put(Site(floors=floors, earth=EARTH))
    check("Atrium", first)


def test_a_site_that_cannot_answer_says_why(served, monkeypatch):
    def causes():
        return refused(served), refused(served, device="app")

    assert all(one.startswith("503 the site has no model yet") for one in causes())
    assert failure(geolocate(served, networks(HERE))).startswith("503 serviceUnavailable: the site")
    served.store.models.push(office_model(kind="heard"))
    assert all(one.startswith("503 the site's only model is of tags") for one in causes())
    served.store.models.push(office_model())
    assert [one[:24] for one in causes()] == ["200 None", "503 no worker is running"]
    assert failure(geolocate(served, networks(HERE))).endswith("the site is not placed on Earth")

    monkeypatch.setattr(tracking, "ANSWER_SECONDS", 0.05)
    with Probe(served.broker) as probe:
        probe.send("radiofix/default/status/worker/w", statuses.online(problem="the disk is full"))
        wait_until(lambda: causes()[1] == "503 no worker answered in 0.05 s: the disk is full")


def test_bad_scans_and_limits(placed, monkeypatch):
    api = placed.api
    assert refused(placed, t=time.time() * 1000) == "422 give t in seconds, not milliseconds"
    assert refused(placed, rssi={"ap": "strong"}) == "422 rssi.ap: must be a number"
    assert refused(placed, rssi=None).startswith("422 rssi is needed")
    assert refused(placed, rssi={}, move=[1, 0]).startswith("422 a move alone needs a device")
    assert refused(placed, device="a/b").startswith("422 device: ")
    for body in b"", b"[", b"[]", b"[" * 5000, b'{"rssi": {"ap": NaN}}', b"\xff":
        assert api.post("locate", content=body).status_code == 422
    assert api.post("locate?device=app", json={"rssi": HERE}).status_code == 422
    assert api.post(f"{placed.url}/api/sites/other/locate", json={"rssi": HERE}).status_code == 404
    spelt = json.dumps({"rssi": {mac.upper().replace(":", "-"): v for mac, v in HERE.items()}})
    assert api.post("locate", content=spelt.encode("utf-8-sig")).json()["x"] == locate(placed).x
    assert locate(placed, ELSEWHERE).x is locate(placed, {}).x is None

    assert f"at most {MAX_FRAME_BYTES:,} bytes" in refused(placed, more="x" * MAX_FRAME_BYTES)
    assert failure(geolocate(placed, content=b" " * (ichnaea.MAX_BYTES + 1))).startswith("413")
    assert "at most 2,000" in failure(geolocate(placed, [{}] * 2001))
    monkeypatch.setitem(dependencies.REQUESTS_PER_SECOND, "locate", 0)
    key = Tokens(placed.store).issue("app", role="locate")
    assert refused(placed, {"Authorization": f"Bearer {key}"}).startswith("429")
    limited = geolocate(placed, networks(HERE), key)
    assert (failure(limited)[:3], limited.headers["Retry-After"]) == ("429", "1")


def test_geolocate_takes_what_its_clients_send(placed):
    at, clean = locate(placed), networks(HERE)
    expected = {"location": {"lat": at.lat, "lng": at.lon}, "accuracy": at.radius95}
    assert math.dist(EARTH.xy(at.lat, at.lon), (4, 3)) < at.radius95
    other = {"considerIp": True, "cellTowers": [{"cellId": 1}], "bluetoothBeacons": None}
    bodies = [
        {"wifiAccessPoints": networks(HERE, channel=6, age=None), **other},
        {"wifiAccessPoints": clean[:3], "bluetoothBeacons": clean[3:]},
        {"wifiAccessPoints": [*networks(HERE, age=120_000), *networks(THERE, age=150_000)]},
        {"wifiAccessPoints": [*clean, *networks(THERE, ssid="flat 4_nomap")]},
        {"wifiAccessPoints": [*clean, *({"macAddress": mac} for mac in THERE), {}, 7]},
        {"wifiAccessPoints": [*clean, *networks(dict.fromkeys(THERE, 0))]},
        {"wifiAccessPoints": networks({k.replace(":", "").upper(): v for k, v in HERE.items()})},
    ]
    for body in bodies:
        plain = {"Content-Type": "text/plain"}
        assert geolocate(placed, content=json.dumps(body), headers=plain).json() == expected, body


def test_geolocate_gives_no_position_that_it_does_not_have(placed):
    loudest = sorted(HERE, key=HERE.get)[-2:]
    one, two = ({mac: HERE[mac] for mac in loudest[:count]} for count in (1, 2))
    no_levels = [{"macAddress": mac} for mac in HERE]
    for options in {}, {"json": {}}, {"wifi": networks(one) * 2}, {"wifi": no_levels}:
        assert failure(geolocate(placed, **options)).startswith("404 notFound: at least two")
    for rssi in ELSEWHERE, one | {"0a:00:00:00:00:01": -90}, two | ELSEWHERE:
        assert failure(geolocate(placed, networks(rssi))).endswith("fits nowhere in the site")
    for body in b"{", b"[]", b'{"wifiAccessPoints": 1}':
        assert failure(geolocate(placed, content=body)).startswith("400 parseError")
    assert failure(geolocate(placed, networks(HERE), "")).startswith("400 keyInvalid")
    foreign = {"Origin": "https://example.org"}
    assert failure(geolocate(placed, networks(HERE), headers=foreign)).startswith("403")


def test_requests_that_wait_share_a_batch_and_one_fault_fails_no_other_that_waits():
    batches, release = [], threading.Event()

    def invert(numbers):
        batches.append(numbers)
        release.wait()
        return [1 / number for number in numbers]

    async def ask(*numbers):
        gather = Gatherer(invert)
        asyncio.get_running_loop().call_soon(release.set)
        return await asyncio.gather(*map(gather, numbers), return_exceptions=True)

    assert asyncio.run(ask(1, 2, 4)) == [1, 0.5, 0.25]
    assert batches == [[1], [2, 4]]
    first, fault, last = asyncio.run(ask(1, 0, 4))
    assert (first, type(fault), last) == (1, ZeroDivisionError, 0.25)
