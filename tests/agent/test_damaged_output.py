"""Whatever a tool or receiver says, the result is a valid frame or a clear error.

The samples are synthetic.
"""

import contextlib
import json

from hypothesis import given
from hypothesis import strategies as st

from radiofix_agent.bridge.relay import Relay
from radiofix_agent.radio import usable_rssi
from radiofix_agent.scanners import iw, nmcli, termux
from radiofix_agent.scanners.base import ScanError, Settings
from radiofix_broker.mqtt import Message
from radiofix_schemas.frames import ScanFrame, decode
from radiofix_schemas.identities import APPLE, EDDYSTONE_SERVICE, beacon_id, device_id
from tests.support.radios import iw_scan

LEVELS = {"02:00:00:aa:00:01": -40.0, "02:00:00:aa:00:02": -70.0, "02:00:00:aa:00:03": -85.0}
IW = iw_scan(LEVELS)
NMCLI = "".join(
    f" :02\\:00\\:00\\:AA\\:00\\:0{n}:2412 MHz:{percent}:office\n"
    for n, percent in [(1, 100), (2, 50), (3, 25)]
)
TERMUX = json.dumps([{"bssid": a, "rssi": level, "timestamp": 1e6} for a, level in LEVELS.items()])
SCRAPS = st.text(max_size=8) | st.sampled_from(
    ["\n", "\\", ":", "\0", "BSS ", "9" * 5000, "e999", "-", "NaN", "null", "٣", "²", "[" * 5000]
)


@st.composite
def damaged(draw, text):
    for _ in range(draw(st.integers(1, 4))):
        start = draw(st.integers(0, len(text)))
        text = text[:start] + draw(SCRAPS) + text[start + draw(st.integers(0, 12)) :]
    return text


def assert_makes_a_frame(readings):
    levels = usable_rssi(readings, Settings())
    assert ScanFrame(t=0.0, rssi=levels).rssi == levels


@given(damaged(IW))
def test_iw(text):
    assert_makes_a_frame(iw.parse(text))


@given(damaged(NMCLI))
def test_nmcli(text):
    assert_makes_a_frame(nmcli.parse(text))


@given(damaged(TERMUX))
def test_termux(text):
    with contextlib.suppress(ScanError):
        assert_makes_a_frame(termux.parse(text, uptime=2.0))


def test_output_cut_anywhere_gives_no_wrong_level():
    for parse, text in [(iw.parse, IW), (nmcli.parse, NMCLI)]:
        assert usable_rssi(parse(text), Settings()) == LEVELS
        for end in range(len(text)):
            assert usable_rssi(parse(text[:end]), Settings()).items() <= LEVELS.items()


def test_a_damaged_header_gives_its_level_to_no_other_access_point():
    readings = iw.parse(IW.replace("BSS 02:00:00:aa:00:02", "B?S 02:00:00:aa:00:02"))

    assert {r.transmitter[-1]: r.rssi for r in readings} == {"1": -40, "3": -85}


@given(st.sampled_from([b"", b"\x00", b"\x02\x15"]), st.binary(min_size=15, max_size=24))
def test_a_beacon_id_is_already_in_its_one_spelling(prefix, body):
    identity = beacon_id({APPLE: prefix + body}, {EDDYSTONE_SERVICE: prefix + body})

    assert identity is None or device_id(identity) == identity


@given(
    st.sampled_from(["espresense/devices/a/hall", "home/hall/BTtoMQTT/a", "home//LWT", "home"]),
    damaged('{"id":"02:00:00:BB:00:02","rssi":-71.25,"rxAdj":20,"major":3,"minor":4,"uuid":"0a"}'),
)
def test_receivers_messages(topic, text):
    sent = []
    relay = Relay("site", lambda message: sent.append(message) or True)

    relay.take(Message(topic, text.encode()))
    relay.flush(1.0)

    heard = [decode(ScanFrame, m.payload).rssi for m in sent if not m.retain]
    assert all(len(rssi) == 1 + any("beacon" in name for name in rssi) for rssi in heard)
