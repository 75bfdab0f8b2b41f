"""ESPresense reports a phone under its alias or under its key, and either may be enrolled."""

import json

import pytest

from radiofix_agent.bridge.relay import Relay
from radiofix_broker.mqtt import Message
from radiofix_schemas.frames import HeardFrame, decode
from radiofix_schemas.identities import device_id
from radiofix_schemas.messages import Status
from radiofix_site.devices.enrolment import enrol
from radiofix_site.devices.forget import forget
from radiofix_site.health.aliases import check_aliases, remember_aliases
from radiofix_site.health.parts import Part
from radiofix_store import open_store
from tests.support.receivers import espresense

KEY, OTHER_KEY = "irk:" + "0123456789abcdef" * 2, "irk:" + "fedcba9876543210" * 2
HASH, OTHER_HASH = device_id(KEY), device_id(OTHER_KEY)


class Bridge(Relay):
    def __init__(self):
        self.sent = []
        super().__init__("default", lambda message: not self.sent.append(message))

    def name(self, key, alias):
        config = json.dumps({"id": alias, "name": "A phone"}).encode() if alias else b""
        self.take(Message(f"espresense/settings/{key}/config", config, retain=True))

    def passes_on(self, reported):
        """The ids under which a reading goes to the workers."""
        self.take(espresense(reported, -60, mac="5a0000000001"))
        self.flush(0.0)
        return set(decode(HeardFrame, self.sent[-1].payload).rssi)

    def parts(self):
        status = Status(online=True, aliases=self.alias_digests())
        return {"bridge": Part("bridge", status, "working", 0.0)}


@pytest.fixture
def bridge():
    return Bridge()


def test_a_phone_is_passed_on_under_both_ids_when_it_gains_changes_or_loses_an_alias(bridge):
    assert bridge.passes_on(KEY) == {HASH}
    bridge.name(KEY, "phone:sam")
    assert bridge.passes_on("phone:sam") == {"phone:sam", HASH}  # and not its changing address
    bridge.name(KEY, "phone:samuel")
    assert bridge.passes_on("phone:samuel") == {"phone:sam", "phone:samuel", HASH}
    bridge.name(KEY, None)
    assert bridge.passes_on(KEY) == {"phone:sam", "phone:samuel", HASH}
    assert not [one for one in bridge.sent if KEY[4:].encode() in one.payload]


def test_an_alias_that_moves_or_is_shared_never_makes_one_phone_into_another(bridge):
    bridge.name(KEY, "phone:sam")
    bridge.name(OTHER_KEY, "phone:sam")
    assert not bridge.passes_on("phone:sam") & {HASH, OTHER_HASH}
    bridge.name(KEY, None)
    assert bridge.passes_on(KEY) == {HASH}
    assert bridge.passes_on("phone:sam") == {"phone:sam", OTHER_HASH}


@pytest.mark.parametrize("config", [b'{"rssi@1m": -60}', b"[]", b'{"id": 7}', b"\xff"])
def test_settings_that_give_no_alias_change_nothing(bridge, config):
    bridge.take(Message(f"espresense/settings/{KEY}/config", config))
    assert bridge.passes_on(KEY) == {HASH}


def test_health_names_the_new_id_after_a_restart_and_stores_no_stranger(bridge, tmp_path):
    with open_store(f"sqlite:///{tmp_path}/store.db") as store:
        enrol(store, [("sam", "phone:sam")])
        bridge.name(KEY, "phone:sam")
        bridge.name(OTHER_KEY, "phone:guest")
        assert "guest" not in bridge.parts()["bridge"].status.model_dump_json()
        remember_aliases(store, bridge.parts())
        assert store.health.aliases() == {"phone:sam": HASH}
        assert not [*check_aliases(store, bridge.parts()), *check_aliases(store, {})]

        remember_aliases(store, restarted := Bridge().parts())
        (finding,) = check_aliases(store, restarted)
        assert f"`radiofix device add sam {HASH}`" in finding.fix
        enrol(store, [("sam", HASH)])
        assert not [*check_aliases(store, restarted)]
        forget(store, "sam")
        assert store.health.aliases() == {}
