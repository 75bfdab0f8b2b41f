"""A survey loses no scan and doubles none, whatever is killed in the middle of it."""

import pytest

from radiofix_agent.radio import Scan
from radiofix_agent.spool import Spool
from radiofix_schemas.frames import encode
from radiofix_schemas.visit import VisitRecorder
from radiofix_store import open_store
from tests.support.processes import run_radiofix
from tests.support.radios import iw_scan
from tests.support.waiting import wait_until

ADDRESS = "02:00:00:aa:00:01"
LEVELS = [-20.0 - number for number in range(60)]  # each scan's own
HOLD_SCAN_30 = 'while [ "$(cat turn)" = 30 ] && [ ! -e go ]; do sleep 0.05; done'


def stored_levels(url):
    with open_store(url, "default") as store:
        return sorted((scan.frame.rssi[ADDRESS] for scan in store.surveys.scans()), reverse=True)


@pytest.mark.parametrize("victim", ["agent", "broker", "worker"])
def test_killing(victim, tools, mosquitto, redis, start_radiofix):
    # Scan 30 waits, so that the survey cannot end before the kill.
    tools.install_iw(*(iw_scan({ADDRESS: level}) for level in LEVELS), first=HOLD_SCAN_30)
    serve = "worker", "--broker", mosquitto.url, "--store", redis.url
    collect = "survey", "--broker", mosquitto.url, "--room", "hall", "--interval", 0.02
    worker = start_radiofix(*serve)
    survey = start_radiofix(*collect, "--scans", 60, env=tools.env)
    wait_until(lambda: tools.calls.count("iw dev wlan0 scan") == 31)

    {"agent": survey, "broker": mosquitto, "worker": worker}[victim].kill()
    (tools.folder / "go").touch()
    if victim == "agent":
        # The scan that the radio was still making is the only one that it never had.
        wait_until(lambda: (tools.folder / "turn").read_text() == "31\n")
        (tools.folder / "turn").write_text("30\n")
        survey = start_radiofix(*collect, "--scans", 30, env=tools.env)
    else:
        survey.wait_for("Visit .*: 60 scans")
        assert len(stored_levels(redis.url)) <= 30
        mosquitto.start() if victim == "broker" else start_radiofix(*serve)

    assert survey.wait() == 0, survey.output
    assert stored_levels(redis.url) == LEVELS
    assert not list(tools.env["XDG_STATE_HOME"].rglob("*.frame"))


def test_scans_wait_on_disk_until_a_worker_has_stored_them(
    tools, embedded, start_radiofix, tmp_path
):
    tools.install_iw(*(iw_scan({ADDRESS: level}) for level in LEVELS))
    store, link = f"sqlite:///{tmp_path / 'store.db'}", ("--broker", embedded.url)
    collect = "--at", "1,2", "--scans", 3, "--interval", 0.01, "--wait", 0.2

    unanswered = run_radiofix("survey", *link, *collect, env=tools.env, status=1)
    elsewhere = run_radiofix("survey", *link, "--site", "other", "--resume", env=tools.env)
    start_radiofix("worker", *link, "--store", store)
    run_radiofix("survey", *link, "--resume", env=tools.env)

    assert "no worker has answered. Scans not yet stored: 3" in unanswered.stderr
    assert "other: 0" in elsewhere.stderr
    assert stored_levels(store) == LEVELS[:3]


def test_a_refused_scan_is_set_aside_and_holds_up_no_other(embedded, start_radiofix, tmp_path):
    store, spool = f"sqlite:///{tmp_path / 'store.db'}", Spool(tmp_path / "spool")
    visit = VisitRecorder("scan", None, "hall")
    bad, good = (visit.add(Scan(1.0, {ADDRESS: -50.0}), None) for _ in range(2))
    spool.add(bad.id, encode(bad.model_copy(update={"room": None})))
    spool.add(good.id, encode(good))
    start_radiofix("worker", "--broker", embedded.url, "--store", store)
    resume = "--broker", embedded.url, "--resume", "--spool", spool.folder

    refused = run_radiofix("survey", *resume, status=1)
    (spool.folder / "torn.frame").write_bytes(b"\x85")  # no ack could name it
    damaged = run_radiofix("survey", *resume, status=1)
    run_radiofix("survey", *resume)

    assert f"refused scan {bad.id}: a place needs" in refused.stderr
    assert f"moved to {spool.refused}" in refused.stderr
    assert "scan torn is damaged" in damaged.stderr
    assert (spool.ids(), stored_levels(store)) == ([], [-50])
    assert {path.stem for path in spool.refused.iterdir()} == {bad.id, "torn"}
