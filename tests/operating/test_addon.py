"""The add-on, with only its own packages, under a stand-in Supervisor. The tags are simulated."""

import csv
import io
import json
import random
import sqlite3
import time
from contextlib import closing
from itertools import count
from types import SimpleNamespace

import httpx
import openpyxl
import pytest
from PIL import Image

from radiofix_agent.bridge.relay import Relay
from radiofix_broker.background import repeating
from radiofix_dashboard.api import site as site_routes
from tests.support.dashboard import chromium, finish
from tests.support.mqtt import Probe
from tests.support.page import PATIENCE
from tests.support.receivers import espresense
from tests.support.servers import home_assistants_mosquitto
from tests.support.supervisor import MAX_BODY_BYTES, PREFIX, Supervisor
from tests.support.waiting import wait_until

TAGS = {"keys": "02:00:00:00:00:01", "wallet": "02:00:00:00:00:02"}
NODES = {"kitchen": 0, "lounge": 10}  # metres along a line
SVG = '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 20 1"><text y="1" font-size="1">Hall</text>{}</svg>'  # noqa: E501

pytestmark = pytest.mark.server


def levels(x, noise):
    return {node: round(noise.gauss(-50 - 3 * abs(x - at), 2)) for node, at in NODES.items()}


@pytest.fixture
def home(tmp_path):
    """Its tags are at `x`."""
    with (
        home_assistants_mosquitto() as broker,
        Supervisor(broker.port) as supervisor,
        supervisor.api() as api,
        Probe(broker.url) as probe,
    ):
        folder, noise = tmp_path / "data", random.Random(0)
        own = SimpleNamespace(supervisor=supervisor, api=api, folder=folder, x=0)
        supervisor.start_addon(folder).wait_for("is running", 600)
        for name, address in TAGS.items():
            api.post("tags", json={"name": name, "id": address}).raise_for_status()
        relay = Relay("default", probe.publish)

        def advertise():
            for address in TAGS.values():
                for node, level in levels(own.x, noise).items():
                    relay.take(espresense(address, level, node))
            relay.flush(time.time())

        with repeating(advertise, 0.25):
            wait_for_room(own, "Kitchen")
            yield own


def wait_for_room(home, room):
    def rooms():
        return [one["room"] for one in home.api.get("devices").json()]

    wait_until(lambda: rooms() == [room, room], lambda: home.supervisor.addon.output, 300)


def test_a_backup_while_tags_move_restores_whole(home):
    supervisor, api, folder, running = home.supervisor, home.api, home.folder, home.supervisor.addon

    def kept():
        stays = csv.DictReader(io.StringIO(api.get("history/stays.csv").text))
        rooms = sorted((one["device"], one["zone"]) for one in stays)
        return rooms, api.get("tags").json(), api.get("models?kind=heard").json()

    before, files = kept(), count()

    def meanwhile():
        if next(files) == 2:
            home.x = 10
            api.post("tags", json={"name": "late", "id": "02:00:00:00:00:03"}).raise_for_status()
            wait_for_room(home, "Lounge")

    backup = supervisor.back_up(folder, meanwhile)
    assert running.running
    assert not list(folder.glob("*.zip"))
    assert ("keys", "Lounge") in kept()[0]

    home.x = 0
    supervisor.restore(backup, folder).wait_for("is running", 600)
    after = kept()
    assert set(after[0]) == set(before[0]) == {("keys", "Kitchen"), ("wallet", "Kitchen")}
    assert after[1:] == before[1:]
    for file in folder.glob("*.db"):
        with closing(sqlite3.connect(file)) as link:
            assert link.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    wait_for_room(home, "Kitchen")


def test_large_uploads_a_fit_and_every_view_work_through_ingress(home, tmp_path):
    check_session_and_caps(home)
    upload_a_large_plan_in_the_page(home, tmp_path)
    survey_fit_and_locate(home)
    open_every_view(home)


def check_session_and_caps(home):
    url = f"{home.supervisor.url}{PREFIX}/api/sites/default/devices"
    assert httpx.get(url, trust_env=False).status_code == 401
    padded = json.dumps({"floors": []}).ljust(MAX_BODY_BYTES)
    for path in ("site", "site/file"):
        assert home.api.put(path, content=padded).status_code == 413
        assert home.api.post(path, content=padded).status_code == 204
        assert home.api.put(path, content=padded.strip()).status_code == 204
    too_large = padded.ljust(site_routes.MAX_DESCRIPTION_BYTES + 1)
    assert home.api.post("site", content=too_large).status_code == 413


def upload_a_large_plan_in_the_page(home, tmp_path):
    (plan := tmp_path / "plan.svg").write_text(SVG.format((" " * 2**20 + "<g/>") * 17))
    with chromium() as browser:
        page = browser.new_page()
        page.set_default_timeout(10 * PATIENCE)
        page.goto(home.supervisor.url)
        page.goto(f"{home.supervisor.url}{PREFIX}/#/setup/plan")
        with page.expect_file_chooser() as chooser:
            page.get_by_role("button", name="Upload a plan").click()
        with page.expect_response("**/site/plan?*") as answer:
            chooser.value.set_files(plan)
        assert answer.value.status == 204
    key = home.api.get("site").json()["floors"][0]["plan"]["image"]
    picture = Image.open(io.BytesIO(home.api.get(f"site/images/{key}").content))
    assert picture.convert("L").getextrema() == (0, 255)  # its only ink is text


def survey_fit_and_locate(home):
    api, noise, book = home.api, random.Random(1), openpyxl.Workbook()
    Image.new("RGB", (200, 10)).save(pdf := io.BytesIO(), "PDF")
    api.put("site/plan?floor=1&width=10", content=pdf.getvalue()).raise_for_status()
    book.active.append(["x", "y", "floor", *NODES])
    for x in list(range(11)) * 6:
        book.active.append([x, noise.choice([0, 1]), "1", *levels(x, noise).values()])
    book.save(survey := io.BytesIO())
    how = {"reading": json.dumps({"kind": "heard"})}
    api.post("survey/file", params=how, content=survey.getvalue()).raise_for_status()
    for path in ("models/refit", "survey/weak-spots"):
        job = finish(api, api.post(path, params={"kind": "heard"}))
        assert job["state"] == "done", job
    home.x = 8

    def is_located():
        return abs((api.get("device?name=keys").json()["x"] or 0) - 8) < 1.5

    wait_until(is_located, lambda: api.get("device?name=keys").text, 300)


def open_every_view(home):
    api = home.api
    paths = api.get(f"{home.supervisor.url}{PREFIX}/openapi.json").json()["paths"]
    views = {path.removeprefix("/api/sites/{site}/"): one.get("get") for path, one in paths.items()}
    wanted = {"kind": "heard", "name": "keys", "device": "keys", "floor": "1"}
    for path, view in views.items():
        if view and path != "stream" and path[0] != "/" and "{" not in path:
            own = {one["name"] for one in view["parameters"]} & wanted.keys()
            answer = api.get(path, params={name: wanted[name] for name in own})
            assert answer.status_code < 500, home.supervisor.addon.output
    assert "Traceback" not in home.supervisor.addon.output
