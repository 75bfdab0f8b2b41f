"""The HTTP endpoint for sightings, Mist and Sensor Logger."""

import json
import time

import pytest

from radiofix_dashboard.api import ingest
from radiofix_schemas.frames import ScanFrame, decode
from radiofix_site.tokens import Tokens
from tests.support import sources
from tests.support.mqtt import Probe
from tests.support.sources import Packet
from tests.support.waiting import wait_until

AP, TAG = "020000aa0001", "c20000000001"


@pytest.fixture
def frames(embedded):
    """Waits for so many frames, and gives each with the end of its topic."""
    with Probe(embedded.url, "radiofix/default/heard/+", "radiofix/default/scan/+") as probe:

        def wait(count):
            wait_until(lambda: len(probe.heard) >= count)
            return [(m.topic.split("/", 2)[2], decode(ScanFrame, m.payload)) for m in probe.heard]

        yield wait


def post(dashboard, body, token=None, source="sightings", **options):
    headers = {"Authorization": f"Bearer {token}"} if token else options.pop("headers", {})
    return dashboard.api.post(f"ingest/{source}", content=body, headers=headers, **options)


def test_it_is_closed_but_to_a_token_of_its_source_which_opens_nothing_else(secured, frames):
    body, tokens = sources.sightings([Packet(AP, TAG, -60, time.time())]), Tokens(secured.store)
    assert "closed until a token" in post(secured, body, "guess").json()["detail"]
    token, phones = tokens.issue("hub", "sightings"), tokens.issue("ann", "sensor-logger")
    stored = tokens.all()["hub"].proof
    for wrong in (None, "guess", phones, stored):
        assert post(secured, body, wrong).status_code == 401
    assert post(secured, body, params={"token": token}).status_code == 401
    assert (
        secured.api.get("devices", headers={"Authorization": f"Bearer {token}"}).status_code == 401
    )
    assert post(secured, body, token).json() == {"taken": 1, "old": 0, "skipped": {}}
    tokens.revoke("hub")
    assert post(secured, body, token).status_code == 401
    ((topic, frame),) = frames(1)
    assert (topic, frame.rssi) == ("heard/02:00:00:aa:00:01", {"c2:00:00:00:00:01": -60})


def test_old_sightings_keep_their_times_and_bad_ones_are_named(served, frames):
    token, now = Tokens(served.store).issue("hub", "sightings"), time.time()
    batch = [
        Packet("hall", TAG, -60, sources.iso(now - 90)),
        Packet("hall", TAG, -61, None),
        Packet("hall", TAG, -62, "yesterday"),
        Packet("a/b", TAG, -63, now),
        Packet("hall", TAG, 63, now),
        (ancient := Packet("hall", TAG, -64, now - 9 * 86_400)),
    ]
    receipt = post(served, sources.sightings(batch), token).json()
    assert (receipt["taken"], receipt["old"], len(receipt["skipped"])) == (2, 1, 4)
    assert "over 7 days ago" in post(served, sources.sightings([ancient]), token).text
    (_, old), (_, live) = frames(2)
    assert (old.t, old.age, live.age) == pytest.approx((now - 90, 90, 0), abs=5)


def test_its_limits(served, monkeypatch):
    token = Tokens(served.store).issue("hub", "sightings")
    for body, status, cause in (
        (b"receiver,device", 422, "not JSON"),
        (b"[" * 10_000, 422, "not JSON"),
        (b'{"events": []}', 422, "no field sightings"),
        (json.dumps([0] * 10_001).encode(), 422, "more than 10,000"),
        (b" " * (2**21 + 1), 413, ""),
    ):
        answer = post(served, body, token)
        assert (answer.status_code, cause in answer.text) == (status, True)
    monkeypatch.setattr(ingest, "REQUESTS_PER_SECOND", 0)
    assert post(served, b"[]", token).status_code == 429


def test_a_sender_is_told_to_try_again_while_the_broker_is_away(served, embedded):
    token = Tokens(served.store).issue("hub", "sightings")
    assert post(served, b"[]", token).status_code == 200
    embedded.stop()
    wait_until(lambda: post(served, b"[]", token).status_code == 503)


def test_mist_must_have_signed_the_very_body(served, frames):
    secret = Tokens(served.store).issue("mist", "mist")
    body = sources.mist([Packet(AP, TAG, -60, time.time())])
    signed = sources.mist_headers(secret, body)
    assert post(served, body, secret, "mist").status_code == 401
    assert post(served, body + b" ", None, "mist", headers=signed).status_code == 401
    assert post(served, body, None, "mist", headers=signed).json()["taken"] == 1
    assert frames(1)[0][0] == "heard/02:00:00:aa:00:01"


def test_sensor_logger_scans_under_the_name_of_its_token(served, frames):
    options = {"source": "sensor-logger"}
    options["params"] = {"token": Tokens(served.store).issue("ann", "sensor-logger")}
    assert post(served, b'{"payload": [{"name": "test"}]}', **options).status_code == 200
    entry = {"name": "wifi", "time": time.time_ns(), "values": {"bssid": AP, "level": -50}}
    post(served, json.dumps({"deviceId": "bob", "payload": [entry]}), **options).raise_for_status()
    ((topic, frame),) = frames(1)
    assert (topic, frame.rssi) == ("scan/ann", {"02:00:00:aa:00:01": -50})
