"""The examples of a running site: starting it, publishing scans, and following positions."""

import io
import json
import re
import time
from datetime import UTC, datetime

import msgpack
import pandas as pd
import pytest

from tests.docs.pages import examples, spans
from tests.docs.sandbox import get
from tests.support.live import Client, office_scan
from tests.support.mqtt import Probe
from tests.support.waiting import wait_until


@examples("README.md", example="make demo")
def test_the_demo(sandbox, example):
    sandbox.run(example.text)
    recipes = sandbox.records("recipes")
    assert recipes["test"].startswith("pytest")
    demo = sandbox.start(recipes["demo"])
    page = demo.wait_for(r"http://\S+")[0]
    wait_until(lambda: get(f"{page}/api/sites/default/devices").json(), "a located person")
    assert demo.stop() == 0


@examples("README.md", example="radiofix up")
def test_your_own_building(sandbox, example):
    install, survey, up, agent, watch = example.commands
    sandbox.run(install)
    assert list(sandbox.records("distributions")) == ["radiofix"]
    sandbox.run(survey)
    jobs = [sandbox.up(up), sandbox.start(agent), sandbox.start(watch, terminal=True)]
    jobs[-1].wait_for("laptop.*kitchen")
    assert [job.stop() for job in reversed(jobs)] == [0, 0, 0]


@examples("docs/guide/workers.md", example="radiofix worker")
@examples("docs/guide/dashboard.md", dashboard="--site hq")
def test_a_worker_and_a_dashboard(mosquitto, redis, sandbox, example, dashboard):
    sandbox.serve(1883, mosquitto)
    sandbox.serve(6379, redis)
    page = sandbox.start(dashboard.text)
    sandbox.run("export RADIOFIX_SITE=hq")
    export, fit, push, worker = example.commands
    for command in (export, fit, push):
        sandbox.run(command)
    worker = sandbox.start(worker)
    wait_until(lambda: get(sandbox.url("http", 9101) + "/readyz").is_success, lambda: worker.output)
    site = sandbox.enter_context(Client(mosquitto.url, "hq"))
    assert site.ask("cart-7")["room"] == "Reception"
    url = sandbox.url("http", 8080) + "/api/sites/hq/devices"
    wait_until(lambda: site.ask("cart-7") and "cart-7" in get(url).text, lambda: page.output)
    assert (worker.stop(), page.stop()) == (0, 0)


@examples("docs/guide/agents.md", agent="Agent(", frame="a map of 3")
@examples("docs/reference/messages.md", paho="msgpack.packb")
def test_publishing_scans_of_your_own(open_site, sandbox, agent, frame, paho):
    site = open_site()
    probe = sandbox.enter_context(Probe(sandbox.url("mqtt", 1883), "radiofix/default/scan/+"))
    for count, program in enumerate((agent, paho), 1):
        sandbox.run(sandbox.python(program.text))
        assert site.wait("location", count, "cart-7")[-1]["t"] == pytest.approx(
            time.time(), abs=120
        )
    sent = wait_until(lambda: probe.heard[1:] and probe.heard, "both scans")
    assert [msgpack.unpackb(scan.payload)["rssi"] for scan in sent] == [
        {"02:00:00:aa:00:01": -58}
    ] * 2

    payload = bytes.fromhex("".join(re.findall(r"^(?:[0-9a-f]{2} +)+", frame.text, re.MULTILINE)))
    (meaning,) = [json.loads(span) for span in spans(frame.page) if span.startswith('{"v"')]
    assert msgpack.unpackb(payload) == meaning
    site.send("scan", "esp32", payload)
    assert site.wait("location", 1, "esp32")[0]["t"] == meaning["t"]


@examples(
    "docs/guide/subscribing.md", python="site.locations()", watch="watch", plain="mosquitto_sub"
)
def test_following_locations(open_site, sandbox, python, watch, plain):
    sandbox.allow("jq", "mosquitto_sub")
    site = open_site()
    table, rooms, everything = watch.commands
    expected = {
        sandbox.python(python.text): r"cart-7 Reception [\d.]+ [\d.]+",
        table: "cart-8.*Kitchen",
        rooms: '"Reception"\n',
        everything: r'(?s)\{"state":.*"device":"cart-8"[^\n]*"scan":',
        plain.text: '"room":"Kitchen"',
    }
    jobs = {command: sandbox.start(command, terminal=True) for command in expected}

    def silent():
        site.ask("cart-8", rssi=office_scan(29, 3))
        site.ask("cart-7")
        return [job.output for key, job in jobs.items() if not re.search(expected[key], job.stdout)]

    wait_until(lambda: not silent(), silent)
    assert "Kitchen" not in jobs[rooms].stdout


@examples("docs/guide/subscribing.md", example="match update")
def test_following_states_and_events(open_site, sandbox, example):
    site = open_site("hq")
    site.ask("cart-7")
    program = sandbox.start(sandbox.python(example.text))
    program.wait_for("cart-7 is present last seen in Reception")
    wait_until(lambda: site.ask("cart-8") and "cart-8 entered Reception" in program.stdout)
    sandbox.run("radiofix forget cart-7 --site hq")
    program.wait_for("drop all you keep on cart-7")


@examples("docs/reference/sites.md", description='"floors"', backup="restore")
@examples("docs/guide/history.md", history="radiofix history")
def test_a_description_history_and_backups(open_site, redis, sandbox, description, history, backup):
    (sandbox.folder / "site.json").write_text(description.text)
    sandbox.run("radiofix site import site.json")
    site = open_site(history_days=36_500)
    site.worker.wall_step = datetime(2026, 3, 1, 12, tzinfo=UTC).timestamp() - time.time()
    site.ask("cart-6")  # on the example's day
    site.worker.wall_step = 0
    location = site.ask("cart-7")
    assert location["room"] == "Lab"
    assert (location["lat"], location["lon"]) == pytest.approx((48.1, 11.5), abs=0.001)

    recent, one_day, events, stays, totals, in_zone, contacts = history.commands
    track = sandbox.run(recent).stdout
    assert pd.read_csv(io.StringIO(track))[["device", "room"]].to_numpy().tolist() == [
        ["cart-7", "Lab"]
    ]
    sandbox.run(one_day)
    features = json.loads((sandbox.folder / "day.geojson").read_text())["features"]
    assert [feature["properties"]["device"] for feature in features] == ["cart-6"]
    assert re.search("cart-7.*present", sandbox.run(events).stdout)
    assert "cart-7,1,Lab," in sandbox.run(stays).stdout
    assert "2026-03-01T12:00:00.000+00:00,1,Lab," in sandbox.run(totals).stdout
    assert sandbox.run(in_zone).stdout.splitlines()[1].startswith("cart-7,1,Lab,")
    assert sandbox.run(contacts).stdout == "device,minutes,first,last,rooms\n"

    sandbox.serve(6379, redis)
    sandbox.run(backup.text)
    assert sandbox.run(recent, RADIOFIX_STORE=redis.url).stdout == track


@examples("docs/reference/settings.md", example="radiofix settings")
def test_settings(sandbox, example):
    *_, listed = (sandbox.run(command).stdout for command in example.commands)
    assert re.search("history-days +90 +set", listed)
    assert "keys" not in listed


@examples("docs/guide/surveying.md", example="surveys refit")
def test_surveying_into_the_site(sandbox, example):
    survey, listing, refit = example.commands
    sandbox.up("radiofix up")
    sandbox.run(survey)
    assert re.search("kitchen.*10|10.*kitchen", sandbox.run(listing).stdout)
    sandbox.run(refit)
    site = sandbox.enter_context(Client(sandbox.url("mqtt", 1883)))

    def room():
        site.send("scan", "cart-7", {"t": time.time(), "rssi": office_scan()})
        return [location["room"] for location in site.got("location")][-1:]

    wait_until(lambda: room() == ["kitchen"], "the new model to answer")
