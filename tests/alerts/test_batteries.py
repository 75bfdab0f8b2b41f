"""A battery from its source to a state, the list of devices and a rule. Messages are synthetic."""

import json

import pytest
from pydantic import ValidationError

from radiofix_agent.bridge.relay import Relay
from radiofix_agent.bridge.sources import SOURCES
from radiofix_agent.bridge.sources.mapping import Mapping
from radiofix_broker.mqtt import Message
from radiofix_schemas.frames import HeardFrame, ScanFrame, decode, encode
from radiofix_schemas.groups import Description
from radiofix_schemas.rules import Rule
from radiofix_schemas.topics import parse
from radiofix_site.alerts.rules import save_rules
from radiofix_site.devices.enrolment import enrol
from radiofix_site.devices.forget import forget
from radiofix_site.devices.groups import describe
from radiofix_site.devices.inventory import as_table, inventory
from radiofix_site.devices.renaming import rename_device
from radiofix_site.health.rules import check_rules
from radiofix_site.limited import Limit
from radiofix_store import open_store
from radiofix_worker.ingest.decode import decode_by_device
from radiofix_worker.ingest.fair_queue import Arrival
from radiofix_worker.ingest.receivers import Receivers
from radiofix_worker.services.alerts import Alerting
from tests.support import sources
from tests.support.stored import NOON
from tests.support.timeline import Timeline

TAG, OTHER, AP = "c2:00:00:00:00:01", "c2:00:00:00:00:02", "020000aa0001"
BEACON = "ibeacon:00112233-4455-6677-8899-aabbccddeeff-3-41"
IBEACON = {"type": "iBeacon", "ibeaconUuid": BEACON[8:44], "ibeaconMajor": 3, "ibeaconMinor": 41}
SEEN, PHONE = {"mac": TAG, "id": TAG, "rssi": -60}, "radiofix-phone/hq/ann/"
MAPPINGS = [
    Mapping(topic="ruuvi/{receiver}/{device}", voltage="voltage").source("ruuvi"),
    Mapping(topic="g/{receiver}", list="tags", device="mac", battery="b").source("g"),
]


@pytest.mark.parametrize(
    ("topic", "payload", "percents", "volts"),
    [
        ("espresense/devices/x/hall", SEEN | {"batt": 87, "mV": 2950}, {TAG: 87}, {TAG: 2.95}),
        ("espresense/devices/x/hall", SEEN | {"batt": 255, "mV": 0}, None, None),
        ("home/gw/BTtoMQTT/x", SEEN | {"batt": 0, "volt": 230}, {TAG: 0}, None),
        ("home/gw/BTtoMQTT/x", SEEN | {"batt": "low"}, None, None),
        (f"/gw/{AP}/status", [SEEN | IBEACON | {"battery": 0}], None, None),
        (
            f"/gw/{AP}/status",
            [SEEN | {"battery": 64}, SEEN | IBEACON | {"battery": 0}],
            {TAG: 64, BEACON: 64},
            None,
        ),
        (f"ruuvi/{AP}/{TAG}", SEEN | {"voltage": 2.977}, None, {TAG: 2.977}),
        ("g/hall", {"b": 5, "tags": [SEEN | {"b": "41"}, SEEN | {"mac": OTHER}]}, {TAG: 41}, None),
    ],
)
def test_a_gateway_passes_on_a_tags_battery(topic, payload, percents, volts):
    sent = []
    relay = Relay("hq", lambda message: sent.append(message) or True, mappings=MAPPINGS)
    relay.take(Message(topic, json.dumps(payload).encode()))
    relay.flush(NOON)
    (frame,) = (decode(HeardFrame, one.payload) for one in sent if not one.retain)
    assert (frame.rssi[TAG], frame.batteries, frame.voltages) == (-60, percents, volts)


def test_a_post_passes_it_on():
    post = [{"receiver": "hall", "device": TAG, "rssi": -60, "battery": 12, "voltage": 2400}]
    assert SOURCES["sightings"].report([], json.dumps(post).encode()).batteries == {TAG: (12, 2.4)}


@pytest.mark.parametrize(
    ("message", "percent"),
    [
        (sources.sensor_logger(PHONE, [("battery", NOON, {"batteryLevel": 0.57})]), 57),
        (sources.sensor_logger(PHONE, [("battery", NOON, {"batteryLevel": -1})]), None),
        (Message(f"{PHONE}device_status_message", b'{"data": {"batteryLevelPercent": 38}}'), 38),
    ],
)
def test_a_phones_scans_carry_its_battery_for_a_while(message, percent):
    bench = sources.Bench()
    bench.take([message])
    for told in (percent, None):
        bench.take(sources.network_survey(PHONE, {TAG: -50}, NOON + bench.now))
        bench.now += 5
        assert [frame.battery for frame in bench.frames("scan")] == [told]
        bench.now += 600
        bench.relay.repeat_statuses()


@pytest.mark.parametrize("bad", ["low", 3700, -1, True, {"level": "5%"}, [1]])
def test_a_battery_that_cannot_be_read_costs_no_scan(bad):
    frame = {"v": 1, "t": NOON, "rssi": {TAG: -50}, "battery": bad, "voltages": bad}
    frame["batteries"] = {TAG: bad, OTHER.upper(): 9}
    assert decode(ScanFrame, json.dumps(frame).encode()) == ScanFrame(t=NOON, rssi={TAG: -50})
    heard = decode(HeardFrame, json.dumps(frame).encode())
    assert (heard.batteries, heard.voltages or None) == ({OTHER: 9}, None)


class Site(Timeline):
    """Another worker does each round of the rules."""

    def rule(self, **fields):
        save_rules(self.store, [Rule(name="r", when="battery", **fields)])

    def tell(self, *percents, minutes=6, device="pump"):
        """Send these readings in turn, and give the new alerts."""
        self.alerts.clear()
        service = Alerting(self.pipeline)
        for turn in range(minutes * 6):
            self.fix("Lab", device=device, battery=percents[turn % len(percents)])
            self.wait(10)
            service.run()
        service.stop()
        return [("+" if one["type"] == "fired" else "-") + one["text"] for one in self.alerts]

    def hear_tags(self, **fields):
        rssi = dict.fromkeys([TAG, OTHER], -50.0)
        payload = encode(HeardFrame(t=NOON + self.now, rssi=rssi, **fields))
        arrival = Arrival(parse("radiofix/default/heard/hall"), payload, 0, self.now)
        site, enrolled = self.pipeline.site, self.pipeline.snapshots.current.enrolled
        batch = decode_by_device([arrival], enrolled, Receivers(), site.clock, site.metrics)
        self.pipeline.run(batch)


@pytest.fixture
def site(tmp_path):
    with open_store(f"sqlite:///{tmp_path}/store.db") as store:
        yield Site(store)


def test_a_wobbling_battery_fires_once_and_clears_when_it_is_changed(site):
    site.rule(below=20)
    assert site.tell(None, minutes=2) + site.tell(21, 24) == []
    assert site.tell(19, 23, 21) == ["+pump's battery is at 19%"]
    assert site.tell(27) + site.tell(19) + site.tell(90, 19) + site.tell(None) == []
    assert site.tell(100) == ["-pump's battery is at 100%"]
    assert site.tell(0) == ["+pump's battery is at 0%"]


def test_health_names_a_rule_whose_devices_tell_no_battery(site):
    def cause(**fields):
        site.rule(**fields)
        return " ".join(one.cause for one in check_rules(site.store, [], []))

    describe(site.store, {"pump": Description("asset", ["pumps"]), "bed": Description("asset")})
    untold = "cannot fire: no device that it watches has told its battery"
    assert untold in cause(below=20)
    site.fix("Lab", device="bed", battery=90)
    site.fix("Lab", device="pump")
    for whom in ({}, {"group": "asset"}, {"device": "bed"}):
        assert cause(below=20, **whom) == cause(below=20, below_volts=2.5, **whom) == ""
    for whom in ({"group": "pumps"}, {"group": "person"}, {"device": "pump"}):
        assert untold in cause(below=20, **whom)
    assert "in per cent, and not in volts" in cause(below_volts=2.5)


def test_a_flat_tag_keeps_its_alert_until_it_is_replaced_by_one_that_does_not_tell(site):
    site.rule(below=20)
    assert site.tell(3, minutes=1) == ["+pump's battery is at 3%"]
    site.outage(4 * 86_400)
    site.wait(600)
    Alerting(site.pipeline).run()
    assert not site.store.alerts.all()[0].cleared
    assert inventory(site.store)[0].battery == 3
    assert site.tell(None, minutes=2) == ["-pump no longer tells its battery"]
    assert site.states["pump"][-1].battery is None


def test_a_dip_is_forgiven_by_a_rule_with_minutes(site):
    site.rule(below=20, minutes=10)
    assert site.tell(5, minutes=1) + site.tell(22) + site.tell(5, minutes=8) == []
    assert site.tell(5) == ["+pump's battery is at 5%"]


def test_it_adds_no_state_and_no_event(site):
    site.tell(None, device="plain")
    plain = len(site.states["plain"]), len(site.story())
    site.tell(*range(90, 40, -1))
    events = [event for event in site.events if event["device"] == "pump"]
    assert (len(site.states["pump"]), len(events)) == plain
    assert site.states["pump"][0].battery == 90 > site.states["pump"][-1].battery
    assert "battery" not in site.states["plain"][-1].model_dump_json()


def test_an_old_or_late_scan_does_not_tell_it(site):
    site.tell(80, minutes=1)
    site.fix("Lab", made=site.now - 15, device="pump", battery=3)
    site.scan({TAG: -50}, made=site.now - 900, device="pump", battery=3, age=900)
    assert site.store.tracks.get("pump").charge() == (80, None)


def test_a_voltage_is_no_percentage_and_has_a_limit_of_its_own(site):
    enrol(site.store, [("cart", TAG), ("quiet", OTHER)])
    site.follow_settings()
    limits = {"by percent": {"below": 99}, "by volts": {"below_volts": 2.5}}
    save_rules(site.store, [Rule(name=n, when="battery", **one) for n, one in limits.items()])
    service = Alerting(site.pipeline)
    for volts in (2.6, 2.41, 2.65, 2.45, 3.02):
        site.hear_tags(voltages={TAG: volts})
        site.hear_tags(voltages={TAG: 1.0}, age=900)
        site.wait(300)
        service.run()
    assert [(one["rule"], one["type"], one["text"]) for one in site.alerts] == [
        ("by volts", "fired", "cart's battery is at 2.41 V"),
        ("by volts", "cleared", "cart's battery is at 3.02 V"),
    ]
    assert as_table(inventory(site.store)) == [
        ("name", "id", "kind", "groups", "voltage"),
        ("cart", TAG, "person", "", "3.02"),
        ("quiet", OTHER, "person", "", ""),
    ]


def test_it_outlasts_a_restart_follows_a_name_and_is_forgotten(tmp_path):
    url = f"sqlite:///{tmp_path}/store.db"
    with open_store(url) as store:
        site = Site(store)
        site.rule(below=20, device="pump")
        assert site.tell(12, minutes=1) == ["+pump's battery is at 12%"]
    with open_store(url) as store:
        rename_device(store, "pump", "drip")
        site = Site(store)
        site.now = 100.0
        assert site.tell(None, minutes=2) == []
        assert site.states["drip"][-1].battery == 12
        assert [(one.name, one.battery) for one in inventory(store)] == [("drip", 12)]
        assert inventory(Limit(("asset",), store.device_facts.membership()).view(store)) == []
        (alert,) = store.alerts.all()
        assert (alert.fired.text, alert.cleared) == ("drip's battery is at 12%", None)
        forget(store, "drip")
        assert inventory(store) == store.alerts.all() == []


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"when": "battery"}, "needs below"),
        ({"when": "battery", "below": 20, "zone": "Lab"}, "leave out zone"),
        ({"when": "battery", "below_volts": 2500}, "less than or equal to 100"),
        ({"when": "inside", "below": 20, "zone": "Lab"}, "no other condition"),
    ],
)
def test_a_rule_that_makes_no_sense_is_refused(fields, cause):
    with pytest.raises(ValidationError, match=cause):
        Rule(name="r", **fields)
