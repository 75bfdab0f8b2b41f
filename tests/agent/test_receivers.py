"""Tags heard by fixed receivers: enrolling, surveying and tracking them."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from typer.testing import CliRunner

from radiofix.commands.device import app
from radiofix_broker.background import repeating
from radiofix_broker.client import capture
from radiofix_broker.client.capture import Capture
from radiofix_broker.mqtt import Broker, Message
from radiofix_estimator.tracking.locator import Locator
from radiofix_schemas.errors import RadiofixError
from radiofix_schemas.frames import ScanFrame, encode
from radiofix_schemas.identities import device_id
from radiofix_schemas.progress import no_progress
from radiofix_store import open_store
from tests.support.live import office_model, office_scan
from tests.support.processes import run_radiofix
from tests.support.receivers import TetamWalks, espresense, locations, receiver_site, stranger
from tests.support.waiting import wait_until

SECRET = "5f3c" * 8


def test_enrolling(tmp_path):
    def device(*arguments):
        words = map(str, [*arguments, "--data-dir", tmp_path])
        return CliRunner().invoke(app, list(words), catch_exceptions=False).stdout

    table = tmp_path / "tags.csv"
    device("add", "=phone", f"irk:{SECRET}", "known:020000bb0009")
    table.write_text("Our tags\nName;MAC\nkeys;02-00-00-BB-00-01\n;\ncart;020000bb0002\n")
    device("import", table)
    device("remove", "cart")
    table.write_text("name,id\nnew,badge\ntwin,020000BB0001\n")
    with pytest.raises(RadiofixError, match="both keys and twin"):
        device("import", table)
    table.write_text("name,id\nnew,badge\nnameless,\n")
    with pytest.raises(RadiofixError, match="line 3"):
        device("import", table)

    header, by_address, by_key, keys = device("list").splitlines()
    assert (header, by_address) == ("name,id", "'=phone,02:00:00:bb:00:09")
    assert (by_key[:17], keys) == ("'=phone,irk-hash:", "keys,02:00:00:bb:00:01")
    assert all(SECRET.encode() not in file.read_bytes() for file in tmp_path.glob("store.db*"))


def test_a_key_without_its_prefix_is_hashed_too():
    key = "0123456789ABCDEF" * 2
    assert device_id(key) == device_id(f"irk:{key}")
    assert key.lower() not in device_id(key)


def test_discover_enrol_and_survey_a_tag(tools, embedded, tmp_path, start_radiofix, listen):
    url, nodes = f"sqlite:///{tmp_path / 'store.db'}", listen(embedded.url)
    link = "--broker", embedded.url
    nodes.send("espresense/rooms/attic/status", "offline", retain=True)
    start_radiofix("worker", *link, "--store", url)
    start_radiofix("bridge", *link).wait_for("bridging")
    levels = {"hall": -45, "lab": -80}

    def report():
        for receiver, level in levels.items():
            nodes.publish(espresense(f"irk:{SECRET}", level, receiver))
        for number in range(5):
            nodes.publish(stranger(number))

    with repeating(report, 0.1):
        found = run_radiofix("device", "discover", *link, "--seconds", 1, "--limit", 2).stdout
        run_radiofix("device", "add", "phone", found.split()[0], "--store", url)
        merged = listen(embedded.url, "radiofix/default/merged/phone")
        wait_until(lambda: len(merged.heard) >= 1)
        place = (
            "--room",
            "hall",
            "--scans",
            2,
            "--interval",
            0.1,
            "--settle",
            0.5,
            "--without",
            "attic",
        )
        survey = run_radiofix("survey", *link, "--tag", "phone", *place, env=tools.env)

    assert [line.split()[1] for line in found.splitlines()] == ["-45", "-80"]
    assert "-45 dBm  hall, in 2 of 2 scans" in survey.stderr
    with open_store(url, "default") as store:
        assert [scan.frame.rssi for scan in store.surveys.scans("heard")] == [levels] * 2


def first_scan(broker, settle=0, progress=no_progress):
    scans = Capture("keys", "heard", settle).scans(Broker.from_url(broker.url), "hq", progress)
    with closing(scans):
        return next(scans)


def test_a_tags_survey_skips_the_levels_that_are_still_settling(mosquitto, listen):
    worker = listen(mosquitto.url)

    def merge():
        frame = ScanFrame(t=1.0, rssi={"hall": -50.0})
        worker.publish(Message("radiofix/hq/merged/keys", encode(frame)))

    with repeating(merge, 0.02):
        arrived = time.time()
        assert first_scan(mosquitto, settle=0.5)[0] >= arrived + 0.499


@pytest.mark.parametrize("down", ['{"online": false}', '{"online": true, "t": 1, "interval": 15}'])
def test_a_tags_survey_keeps_no_scan_while_a_receiver_is_down(mosquitto, listen, monkeypatch, down):
    site, status = listen(mosquitto.url), "radiofix/hq/status/receiver/lab"
    levels, stages = {"hall": -50.0}, set()

    def merge():
        site.publish(Message("radiofix/hq/merged/keys", encode(ScanFrame(t=1.0, rssi=levels))))

    site.send(status, down, retain=True)
    with repeating(merge, 0.02), ThreadPoolExecutor() as pool:
        with monkeypatch.context() as patch:
            patch.setattr(capture, "RECEIVER_TIMEOUT_SECONDS", 0.2)
            with pytest.raises(RadiofixError, match="still down: lab") as refused:
                first_scan(mosquitto)
        assert "--without lab" in refused.value.hint
        scan = pool.submit(first_scan, mosquitto, 0, lambda stage, _: stages.add(stage))
        wait_until(lambda: "lab is down" in str(stages))
        levels = levels | {"lab": -60.0}
        site.send(status, '{"online": true}')
        assert scan.result(30)[1] == levels


def test_tags_and_scanning_devices_share_a_site_and_a_dead_node_is_no_evidence(mosquitto, redis):
    models = {kind: office_model(kind=kind) for kind in ("scan", "heard")}
    levels = office_scan()
    dead = sorted(levels, key=levels.get)[-2:]
    levels = {name: level for name, level in levels.items() if name not in dead}
    silent, offline = (
        Locator(models["heard"]).step([levels], [0], [None], offline=down)[0][0].scan
        for down in ((), dead)
    )
    with open_store(redis.url, "default") as store:
        store.enrolment.add([("tag", "badge")])
        for model in models.values():
            store.models.push(model)

    def report():
        for node, level in levels.items():
            site.probe.publish(espresense("badge", level, node))
        frame = ScanFrame(t=time.time(), rssi=levels)
        site.probe.publish(Message("radiofix/default/scan/laptop", encode(frame)))

    def set_status(nodes, status):
        for node in nodes:
            site.probe.send(f"espresense/rooms/{node}/status", status, retain=True)

    def latest():
        return {it.device: (it.scan.x, it.scan.y) for it in locations(site.probe)}

    assert silent[:2] != offline[:2]
    with receiver_site(mosquitto.url, redis.url) as site, repeating(report, 0.3):
        set_status(models["heard"].transmitters, "online")
        wait_until(lambda: latest() == {"laptop": silent[:2], "tag": silent[:2]}, latest)
        set_status(dead, "offline")
        wait_until(lambda: latest() == {"laptop": silent[:2], "tag": offline[:2]}, latest)


def test_real_walks_among_strangers(shared, mosquitto, redis):
    """The start of each walk. `benchmarks.receivers` plays them whole, with a far larger crowd."""
    walks = TetamWalks(shared, redis.url, seconds=5)
    offline = walks.offline_error()

    with receiver_site(mosquitto.url, redis.url) as site:
        for number in range(2000):
            assert site.probe.publish(stranger(number))
        errors = walks.live_errors(site.probe)

    assert {location.device for location in locations(site.probe)} == set(walks.packets.device)
    assert errors.mean() < 1.5 * offline
    client = redis.client()
    client.config_set("rdbcompression", "no")
    stored = b"".join(key + (client.dump(key) or b"") for key in client.scan_iter())
    assert b"02:00:00:bb:00:00" in stored
    assert b"40:00:00:00:" not in stored
