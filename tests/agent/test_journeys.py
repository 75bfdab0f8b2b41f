"""From nothing to a located device, with a stand-in iw in a simulated corridor."""

import json
import math
import random
import shlex

import msgpack
import pytest

from radiofix.private import as_text, shared_part
from radiofix_broker.mqtt import Broker
from radiofix_estimator.core.fixes import Fix
from radiofix_schemas.frames import FixFrame
from tests.support.processes import SCRIPTS, Process, run_radiofix
from tests.support.radios import iw_scan
from tests.support.receivers import locations
from tests.support.servers import free_port, need_program
from tests.support.waiting import wait_until

ROOMS = {0: "west", 6: "west", 12: "middle", 18: "middle", 24: "east", 30: "east"}  # by x
NO_SOCKETS = """import os, sys
events = "socket.__new__", "socket.getaddrinfo"
sys.addaudithook(lambda event, _: event in events and os._exit(99))
"""


def stand_at(tools, x):
    noise = random.Random(x)

    def scan():
        return {
            f"02:00:00:aa:00:{ap:02x}": -35 - 30 * math.log10(math.hypot(x - ap, 3)) + noise.gauss()
            for ap in range(0, 31, 6)
        }

    tools.install_iw(*(iw_scan(scan()) for _ in range(8)))


def survey_the_corridor(tools, *options):
    for x, room in ROOMS.items():
        stand_at(tools, x)
        place = "--at", f"{x},0", "--room", room, "--scans", 8, "--interval", 0.01
        with Process(SCRIPTS / "radiofix-agent", "survey", *place, *options, env=tools.env) as it:
            assert it.wait() == 0, it.output


def test_through_up_lan_with_issued_logins(tools, tmp_path, start_radiofix, listen):
    need_program("mosquitto")
    port, site = free_port(), ("--data-dir", tmp_path / "site")
    ports = "--mqtt-port", port, "--http-port", free_port()
    start_radiofix("up", "--lan", "--bind", "127.0.0.1", *ports, *site).wait_for("is running")

    def issue(name, role):
        printed = run_radiofix("login", "add", name, "--role", role, "-o", tmp_path, *site).stdout
        return shlex.split(printed[printed.index("--broker") :])

    login = issue("laptop", "surveyor")
    survey_the_corridor(tools, *login)
    run_radiofix("surveys", "refit", *site)
    probe = listen(Broker.from_url(*issue("screen", "viewer")[1::2]), "radiofix/+/location/+")
    stand_at(tools, 29)
    start_radiofix("agent", *login, "--interval", 0.1, env=tools.env)

    location = wait_until(lambda: locations(probe))[0]
    assert (location.device, location.room) == ("laptop", "east")
    assert location.x == pytest.approx(29, abs=4)
    impostor = run_radiofix("agent", *login, "--device", "other", env=tools.env, status=1)
    assert "refused" in impostor.stderr


def test_with_no_network_and_then_sharing_only_the_room(tools, tmp_path, mosquitto, listen):
    (tmp_path / "sitecustomize.py").write_text(NO_SOCKETS)
    survey, model = tmp_path / "survey.csv", tmp_path / "corridor.model"
    here = "here", model, "--scans", 3, "--interval", 0.01, "--broker", mosquitto.url
    tools.env["PYTHONPATH"] = tmp_path

    survey_the_corridor(tools, "-o", survey)
    run_radiofix("fit", survey, "-o", model, env=tools.env)
    stand_at(tools, 1)
    fixes = [json.loads(line) for line in run_radiofix(*here, env=tools.env).stdout.splitlines()]

    assert [fix["room"] for fix in fixes] == ["west"] * 3
    assert fixes[-1]["x"] == pytest.approx(1, abs=4)
    run_radiofix(*here, "--share", "room", env=tools.env, status=99)  # the guard does work

    del tools.env["PYTHONPATH"]
    site = listen(mosquitto.url, "#")
    run_radiofix(*here, "--share", "room", "--device", "phone-1", env=tools.env)
    wait_until(
        lambda: site.latest.get("radiofix/default/status/agent/phone-1") == '{"v":1,"online":false}'
    )
    sent = [message for message in site.heard if "/status/" not in message.topic]
    assert [message.topic for message in sent] == ["radiofix/default/fix/phone-1"] * 3
    assert msgpack.unpackb(sent[0].payload).keys() == {"v", "t", "room"}


def test_what_a_fix_shares_and_shows():
    fix = Fix(x=1.0, y=2.0, floor="3", room="lab", radius95=4.0, speed=1.0)

    assert shared_part(5.0, fix, "room") == FixFrame(t=5.0, floor="3", room="lab")
    assert shared_part(5.0, fix, "position").x == 1
    assert shared_part(5.0, fix._replace(room=None), "room") is None
    assert shared_part(5.0, fix._replace(outside=True), "position") is None
    assert shared_part(5.0, Fix(), "position") is None
    assert as_text(fix) == "lab, floor 3, x 1.0 y 2.0 within 4.0 m"
    assert as_text(Fix()).startswith("no fix")
