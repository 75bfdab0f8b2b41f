"""A rule that names a device, when the name passes from one device to another."""

import pytest

from radiofix_schemas.rules import Rule
from radiofix_site.alerts.rules import save_rules
from radiofix_site.devices import forget as forgetting
from radiofix_site.devices.enrolment import enrol
from radiofix_site.devices.renaming import rename_device
from radiofix_store import open_store


@pytest.fixture
def store(tmp_path):
    with open_store(f"sqlite:///{tmp_path}/store.db") as store:
        enrol(store, [("pump", "02:00:00:00:00:01")])
        yield store


def watch(store, device):
    save_rules(store, [Rule(name="out", when="leaves", zone="Ward", device=device)])


def test_forgetting_a_renamed_device_gives_its_rule_to_no_other(store, monkeypatch):
    monkeypatch.setattr(forgetting, "_RELOAD_SECONDS", 0)
    watch(store, "pump")
    rename_device(store, "pump", "old-pump")
    enrol(store, [("pump", "02:00:00:00:00:02")])
    forgetting.forget(store, "old-pump")
    assert [rule.device for rule in store.rules.all()] == ["old-pump"]


def test_a_rule_that_waited_for_a_name_follows_the_device_that_took_it(store):
    watch(store, "cart")
    rename_device(store, "pump", "cart")
    rename_device(store, "cart", "trolley")
    assert [rule.device for rule in store.rules.all()] == ["trolley"]
