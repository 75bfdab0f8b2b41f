"""Gateways, access points and phones' apps, on synthetic messages in their formats."""

import json
import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from radiofix_agent.bridge.report import Sighting
from radiofix_agent.bridge.sources import SOURCES
from radiofix_agent.bridge.sources.mapping import read_mappings
from radiofix_broker.mqtt import Message
from radiofix_schemas.errors import RadiofixError
from radiofix_schemas.frames import HeardFrame, ScanFrame, decode
from radiofix_schemas.identities import advertised_id
from tests.support import sources
from tests.support.processes import SCRIPTS, Process
from tests.support.sources import RUUVI, Bench, Packet, iso, read
from tests.support.stored import NOON
from tests.support.waiting import wait_until

AP, TAG = "02:00:00:aa:00:01", "c2:00:00:00:00:01"
PLAIN_AP, PLAIN_TAG = AP.replace(":", ""), TAG.replace(":", "")
UUID = "00112233445566778899aabbccddeeff"
BEACON = "ibeacon:00112233-4455-6677-8899-aabbccddeeff-3-41"
MAKER = f"4c000215{UUID}00030029c5"
RAW = f"0201061aff{MAKER}"
EDDYSTONE = "00e700112233445566778899aabbccddeeff"
UID = "eddystone:00112233445566778899-aabbccddeeff"
PHONE = "radiofix-phone/hq/ann/"


@pytest.fixture
def bench():
    return Bench()


@pytest.mark.parametrize(
    ("records", "beacon"),
    [
        (RAW, BEACON),
        (RAW + "0000ff", BEACON),
        (f"0303aafe1516aafe{EDDYSTONE}", UID),
        (RAW[:-2], BEACON),  # with no power
        (RAW[:-4], None),
        ("00" + RAW, None),
        ("ff", None),
    ],
)
def test_an_advertisement_names_its_beacon(records, beacon):
    assert advertised_id(bytes.fromhex(records)) == beacon


DECODED = {"ibeaconUuid": UUID, "ibeaconMajor": 3, "ibeaconMinor": 41}
ENTRY = {"mac": PLAIN_TAG.upper(), "rssi": -66}
MERAKI = {"mrMac": AP.upper(), "clientMac": TAG.upper(), "rssi": "-66"}


@pytest.mark.parametrize(
    ("topic", "payload"),
    [
        (f"/gw/{PLAIN_AP}/status", [{"type": "Gateway"}, ENTRY | DECODED | {"type": "iBeacon"}]),
        (f"/mg3/{PLAIN_AP}/status", [{"type": "Gateway"}, ENTRY | {"rawData": RAW.upper()}]),
        (f"/gw/{PLAIN_AP}/status", [{"gateway": PLAIN_AP}, 7, {"mac": 1}, ENTRY | {"raw": RAW}]),
        (
            f"/gw/{PLAIN_AP}/status",
            {
                "gw": PLAIN_AP,
                "adv": [ENTRY | {"type": "ib", "uuid": UUID, "major": 3, "minor": 41}],
            },
        ),
        ("meraki/v1/mr/N_1/x/ble/y/", MERAKI | {"rawPayload": RAW}),
        ("meraki/v1/mr/N_1/x/ble/y", MERAKI | {"rawPayload": f"4224{PLAIN_TAG}{RAW}"}),
    ],
)
def test_a_beacon_is_known_by_its_id_and_its_address(topic, payload):
    assert read(topic, payload).sightings == [Sighting(AP, BEACON, -66, TAG)]


@pytest.mark.parametrize(("rssi", "radio", "levels"), [("29", "wifi", [-66]), ("127", "ble", [])])
def test_merakis_levels_are_in_dbm(rssi, radio, levels):
    report = read(f"meraki/v1/mr/N_1/x/{radio}/y/", MERAKI | {"rssi": rssi})
    assert [one.rssi for one in report.sightings] == levels


def test_mist_gives_the_strongest_beam_beacons_and_wifi():
    def heard(topic, *events):
        body = json.dumps({"topic": topic, "events": events}).encode()
        return [one[:3] for one in SOURCES["mist"].report([], body).sightings]

    event = {"device_id": f"00000000-0000-0000-1000-{PLAIN_AP}", "mac": PLAIN_TAG, "rssi": -70}
    beams = [event | {"beam": b, "rssi": r} for b, r in ((1, -60), (1, -80), (2, -65), (3, -90))]
    assert heard("asset-raw-rssi", *beams) == [(AP, TAG, -65)]
    services = [{"service_uuid": "feaa", "service_data": EDDYSTONE}]
    assert heard("discovered-raw-rssi", event | {"service_packets": services}) == [(AP, UID, -70)]
    wifi = {"ap_id": AP.replace(":", "-"), "client_id": TAG, "packets": [{"rssi": -61.5}]}
    assert heard("wifi-conn-raw", wifi) == [(AP, TAG, -61.5)]
    assert heard("ping", {"id": "x"}) == []


KEYS = [
    "mac",
    "rssi",
    "id",
    "data",
    "payload",
    "name",
    "values",
    "time",
    "gw",
    "adv",
    "device",
    "receiver",
]
JSON = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.sampled_from([TAG, RAW, "", "1:"]),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(
            st.sampled_from(KEYS),
            inner,
        )
    ),
)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(JSON)
def test_any_json_gives_only_valid_frames(document):
    bench, payload = Bench(), json.dumps(document).encode()
    for source in SOURCES.values():
        topic = (*source.filters, f"{PHONE}x")[0].replace("+", "x").replace("#", "x")
        bench.relay.add(source, source.report(topic.split("/"), payload), NOON)
    bench.now = 10
    assert all(frame.rssi for frame in bench.frames("heard") + bench.frames("scan"))


@pytest.mark.parametrize("clock_error", [0, 3_600, -3_600, -NOON + 10])
def test_a_batch_is_live_whatever_the_gateways_clock_says(bench, clock_error):
    own = NOON + clock_error
    packets = [Packet(PLAIN_AP, PLAIN_TAG, rssi, own - age) for rssi, age in ((-60, 3), (-70, 1))]
    bench.take(sources.minew(packets, own))
    assert bench.frames("heard") == [HeardFrame(t=NOON - 2, age=0, rssi={TAG: -65})]


def test_a_backlog_keeps_its_times_until_the_clock_seems_to_have_been_set(bench):
    def ages(lag):
        bench.take(sources.meraki([Packet(PLAIN_AP, PLAIN_TAG, -60, NOON - lag)]))
        return [(frame.age, NOON - frame.t) for frame in bench.frames("heard")]

    assert ages(1) == [(0, 0)]
    bench.now = 600
    assert ages(590) == [(590, 590)]
    bench.now = 631
    assert ages(590) == [(0, 0)]


def test_silence_takes_a_gateway_offline_but_only_withdraws_an_access_point(bench):
    bench.take(sources.minew([], NOON, ["020000aa0002"]))
    bench.take(sources.meraki([Packet(PLAIN_AP, PLAIN_TAG, -60, NOON)]))
    assert bench.status(AP)["online"]
    assert bench.status("aa:00:02")["online"]
    bench.now = 31
    assert bench.status(AP) is None
    assert not bench.status("aa:00:02")["online"]


def test_a_gateway_set_to_binary_is_faulty_until_it_sends_json(bench):
    bench.take([Message(f"/gw/{PLAIN_AP}/status", b"\xbb\x00\x01")])
    assert "choose a JSON one" in bench.status(AP)["problem"]
    bench.take(sources.minew([], NOON, [PLAIN_AP]))
    assert "problem" not in bench.status(AP)


def test_network_surveys_records_become_scans_with_no_names_or_gps(bench):
    first, second = {AP: -50.0, TAG: -70.0}, {AP: -55.0}
    bench.take(sources.network_survey(PHONE, first, NOON))
    bench.take(sources.network_survey(PHONE, {"02:00:00:aa:00:09": -40}, NOON, "Home_nomap"))
    bench.take(sources.network_survey(PHONE, second, NOON + 8))  # at once, as after an outage
    assert not any(text in repr(bench.sent) for text in ("Staff", "51.47", "f00d"))
    assert bench.frames("scan") == [ScanFrame(t=NOON, rssi=first)]
    bench.now = 1
    assert bench.frames("scan") == [ScanFrame(t=NOON + 8, rssi=second)]
    assert bench.status("status/agent/ann")["scanner"] == "network-survey"


def test_a_forgotten_phone_is_no_longer_spoken_for(bench):
    bench.take(sources.network_survey(PHONE, {AP: -50}, NOON))
    (status,) = (one for one in bench.sent if "status/agent" in one.topic)
    bench.relay.note_status(status._replace(payload=b""))
    bench.sent.clear()
    bench.relay.repeat_statuses()
    bench.relay.lose_senders()
    assert bench.sent == []


@pytest.mark.parametrize("maker", [MAKER, MAKER[4:]])
def test_network_survey_knows_a_beacon_on_any_android(maker):
    data = {"sourceAddress": TAG, "signalStrength": -70, "deviceTime": iso(NOON), "companyId": "4c"}
    (reading,) = read(f"{PHONE}bluetooth_message", {"data": data | {"mfgData": maker}}).readings
    assert reading.beacon == BEACON


def test_sensor_loggers_batches_become_scans_of_one_radio(bench):
    def push(*entries):
        bench.take([sources.sensor_logger(PHONE, [(n, NOON + t, v) for n, t, v in entries])])

    push(
        ("bluetooth", 1.0, {"id": TAG, "rssi": -70}),
        ("location", 1.0, {"latitude": 51.4}),
        ("bluetooth", 1.2, {"id": AP, "rssi": None}),
    )
    push(("bluetooth-x", 0.5, {"id": TAG, "rssi": -60, "manufacturerData": MAKER}))
    push(("wifi", 4.0, {"bssid": AP, "level": -50, "ssid": "Staff"}))
    push(("bluetooth", 4.1, {"id": TAG, "rssi": -70}))
    bench.now = 5
    assert [frame.rssi for frame in bench.frames("scan")] == [{BEACON: -65}, {AP: -50}]


@pytest.fixture
def mappings(tmp_path):
    def written(text):
        (tmp_path / "gateways.toml").write_text(text, "utf-8-sig")
        return read_mappings(tmp_path / "gateways.toml")

    return written


@pytest.mark.parametrize(
    ("text", "topic", "payload"),
    [
        (RUUVI, f"ruuvi/{AP.upper()}/{TAG}", {"rssi": -66, "ts": f"{NOON:.0f}", "data": RAW}),
        (
            'topic = "g/#"\nlist = "d.tags"\nreceiver = "d.gw"\ntime = "t"\nadvertisement = "a"',
            "g/1",
            {"d": {"gw": AP, "tags": {TAG: {"rssi": -66, "t": NOON * 1000, "a": RAW}}}},
        ),
        (
            'topic="g/{receiver}"\nlist="."\ndevice="0"\nrssi="1"\ntime="2"\nadvertisement="3"',
            f"g/{PLAIN_AP}",
            [[PLAIN_TAG, "-66", iso(NOON), RAW]],
        ),
    ],
)
def test_a_mapping_reads_another_gateway(mappings, text, topic, payload):
    assert read(topic, payload, *mappings(text)).sightings == [Sighting(AP, BEACON, -66, TAG, NOON)]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "holds no mapping"),
        ("[a\n", "not TOML"),
        ('[a]\ntopic = "x/{device}"', "name the receiver's field"),
        ('[a]\ntopic = "x/{receiver}"', "name the device's field"),
        ('[a]\ntopic = "x/gw-{receiver}/{device}"', "fill a whole level"),
        (RUUVI + 'level = "rssi"', "ruuvi.level: is not a known field"),
        (RUUVI + RUUVI.replace("[ruuvi]", "[b]"), "the same topic"),
    ],
)
def test_a_wrong_mapping_is_refused(mappings, text, cause):
    with pytest.raises(RadiofixError, match=cause):
        mappings(text)


def test_a_gateway_s_own_fields_are_not_taken_for_a_tag_s(mappings):
    text = 'topic = "g"\nlist = "tags"\nreceiver = "$.mac"\ndevice = "mac"\ntime = "when"'
    tags = [{"mac": TAG, "rssi": -70}, {"mac": TAG, "rssi": None}, {"rssi": -60}]
    report = read("g", {"mac": AP, "rssi": -40, "tags": tags}, *mappings(text))
    assert (report.sightings, report.unread) == ([Sighting(AP, TAG, -70)], {"when"})
    with pytest.raises(RadiofixError, match=r"as \$\.mac"):
        mappings(text.replace("$.", ""))


def test_a_bridge_takes_every_kind_of_gateway_at_once(broker, listen, tmp_path):
    (tmp_path / "ruuvi.toml").write_text(RUUVI)
    site, now = listen(broker.url, "radiofix/default/heard/+"), time.time()
    options = "--broker", broker.url, "--mapping", tmp_path / "ruuvi.toml"
    crowd = [Packet("020000aa0001", f"{0xC2 << 40 | n:012x}", -70, now) for n in range(500)]
    with Process(SCRIPTS / "radiofix-agent", "bridge", *options) as bridge:
        bridge.wait_for("bridging")
        for message in (
            Message(f"/gw/{PLAIN_AP}/status", f'[{{"mac": "{TAG}"}}]'.encode()),
            *sources.minew(crowd, now),
            *sources.meraki([Packet("020000aa0002", PLAIN_TAG, -60, now)]),
            *sources.ruuvi([Packet("020000aa0003", PLAIN_TAG, -50, now)]),
        ):
            site.publish(message)

        def heard():
            return [m.topic[-1] for m in site.heard for _ in decode(HeardFrame, m.payload).rssi]

        wait_until(lambda: sorted(heard()) == ["1"] * 500 + ["2", "3"])
    assert "minew: skipping a message or a part of one, as it has no field rssi" in bridge.output
    assert TAG not in bridge.output
