"""A device is apart from its addresses, and each change says what it did."""

import pytest
from typer.testing import CliRunner

from radiofix.commands.device import app
from radiofix_schemas.errors import RadiofixError
from radiofix_schemas.groups import Description
from radiofix_schemas.messages import EnrolledDevice
from radiofix_schemas.rules import Rule
from radiofix_site.alerts.rules import save_rules
from radiofix_site.devices.enrolment import follow_source
from radiofix_site.devices.groups import describe, known_devices
from radiofix_store import open_store
from radiofix_worker.services.alerts import Alerting
from tests.support.timeline import Timeline

MAC, OTHER, KEY = "02:00:00:bb:00:01", "02:00:00:bb:00:02", "irk:" + "5f3c" * 8


@pytest.fixture
def store(tmp_path):
    with open_store(f"sqlite:///{tmp_path}/store.db") as opened:
        yield opened


@pytest.fixture
def device(store, tmp_path):
    """Runs `radiofix device`, and gives what it printed."""

    def run(*arguments):
        words = [*map(str, arguments), "--data-dir", str(tmp_path)]
        return CliRunner().invoke(app, words, catch_exceptions=False).stdout.strip()

    return run


@pytest.fixture
def pump(device):
    assert device("add", "pump", MAC, "--kind", "asset", "--group", "icu") == "Enrolled pump."


@pytest.mark.parametrize("ids", [[], [MAC]])
def test_a_device_that_scans_loses_only_its_address(store, device, pump, ids):
    site = Timeline(store)
    alerting = Alerting(site.pipeline)
    save_rules(store, [Rule(name="r", when="inside", group="icu", zone="Lab")])
    site.fix("Ward", device="pump", floor="1")
    site.wait(5)
    site.hear({"hall": -60}, device="pump")  # its tag was the last to be heard
    site.wait(5)
    assert "still an asset in icu, with scans of its own" in device("remove", "pump", *ids)
    assert known_devices(store) == [("pump", [], "asset", ("icu",))]
    alerting.run()
    for _ in range(3):
        site.fix("Lab", device="pump", floor="1")
        site.wait(5)
    alerting.run()
    assert [(one["type"], one["device"]) for one in site.alerts] == [("fired", "pump")]
    with pytest.raises(RadiofixError, match="pump has no address"):
        device("remove", "pump")


def test_a_tag_is_stopped_until_a_device_of_its_name_scans(store, device, pump):
    site = Timeline(store)
    site.hear({"hall": -60}, device="pump")
    site.wait(5)
    assert device("remove", "pump").startswith("Stopped tracking pump.")
    assert known_devices(store) == []
    for again in (["remove", "pump"], ["set", "pump", "--kind", "person"]):
        with pytest.raises(RadiofixError, match="pump is no longer tracked"):
            device(*again)
    site.fix("Ward", device="pump")
    assert known_devices(store) == [("pump", [], "asset", ("icu",))]


def test_addresses_come_and_go_one_at_a_time(store, device, pump):
    assert device("add", "pump", OTHER, "--group", "spare") == (
        f"pump was already an asset in icu, with the address {MAC}."
        f" It has gained the address {OTHER} and is now an asset in icu, spare."
    )
    assert "Nothing has changed" in device("add", "pump", OTHER)
    device("add", "pump", KEY)
    with pytest.raises(RadiofixError, match=r'no such address "02:00:00:bb:00:03"; did you mean'):
        device("remove", "pump", MAC, "02:00:00:bb:00:03")
    assert KEY[4:] not in device("remove", "pump", KEY, "02-00-00-BB-00-01")
    assert store.enrolment.names() == {OTHER: "pump"}
    device("remove", "pump", OTHER)
    assert known_devices(store) == [("pump", [], "asset", ("icu", "spare"))]
    device("remove", "pump")
    assert known_devices(store) == []


@pytest.mark.parametrize("way", ["add", "import", "source"])
def test_a_stopped_name_does_not_bring_back_its_groups(store, device, pump, tmp_path, way):
    device("remove", "pump")
    (table := tmp_path / "tags.csv").write_text(f"name,id\npump,{OTHER}\n")
    if way == "source":
        follow_source(store, "home", [EnrolledDevice(name="pump", id=OTHER, kind="asset")])
    else:
        said = device(*(["add", "pump", OTHER] if way == "add" else ["import", table]))
        assert "pump had been stopped" in said
        assert "no longer in icu" in said
    assert known_devices(store) == [("pump", [OTHER], "asset", ())]


def test_an_import_names_each_device_that_it_changes(device, pump, tmp_path):
    (table := tmp_path / "tags.csv").write_text(
        f"name,id,groups\npump,{MAC},spare\nkeys,{OTHER},\n"
    )
    assert device("import", table).splitlines() == [
        f"pump was already an asset in icu, with the address {MAC}. It is now an asset in spare.",
        "Devices enrolled: 1; changed: 1.",
    ]
    assert device("import", table) == "Devices enrolled: 0; as they were: 2."


def test_a_source_takes_back_only_its_address_from_a_device_that_scans(store, device):
    Timeline(store).fix("Ward", device="ann")
    describe(store, {"ann": Description(None, ["nurses"])})
    for address in (MAC, OTHER):
        follow_source(store, "home", [EnrolledDevice(name="ann", id=address)])
        assert known_devices(store) == [("ann", [address], "person", ("nurses",))]
    follow_source(store, "home", [])
    assert known_devices(store) == [("ann", [], "person", ("nurses",))]
    assert device("set", "ann", "--kind", "asset") == "ann: asset, nurses."


def test_a_sources_device_keeps_its_groups_under_a_new_id(store, device):
    follow_source(store, "home", [EnrolledDevice(name="watch", id=MAC)])
    device("set", "watch", "--group", "family")
    follow_source(store, "home", [EnrolledDevice(name="watch", id=OTHER)])
    assert known_devices(store) == [("watch", [OTHER], "person", ("family",))]
    assert "Remove it in home too" in device("remove", "watch")


def test_an_unknown_device_or_group_is_refused_with_the_near_match(store, device, pump):
    for words in (["remove", "Pump"], ["remove", "Pump", MAC], ["set", "pmup", "--no-groups"]):
        with pytest.raises(RadiofixError, match=r'no such device .*did you mean "pump"'):
            device(*words)
    with pytest.raises(RadiofixError, match='no such group "icu2"; did you mean "icu"'):
        store.device_facts.membership().check("icu2")
    assert known_devices(store) == [("pump", [MAC], "asset", ("icu",))]
    assert device("set", "pump-2", "--new", "--kind", "asset") == "pump-2: asset."
