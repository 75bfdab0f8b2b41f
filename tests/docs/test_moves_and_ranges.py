"""The examples of a robot's odometry and a UWB gateway, both simulated."""

import json
import math

import numpy as np

from radiofix_broker.background import repeating
from radiofix_broker.mqtt import Message
from tests.docs.pages import examples
from tests.support.live import OFFICE, office_scan
from tests.support.mqtt import Probe
from tests.support.waiting import wait_until

PAGE = "docs/guide/moves-and-ranges.md"
ROBOT = """
import time

unsent = {scans}
new_rssi = lambda: unsent and unsent.pop()

def poses():
    for step in range(24):
        time.sleep(0.05)
        yield 100 + max(0, step - 3) / 2, 50
"""


@examples(PAGE, example="def scans")
def test_a_robot_is_followed_between_its_scans(sandbox, open_site, example):
    """It scans at (4, 8), and then drives 10 m east along the corridor."""
    client = open_site()
    sandbox.wait_for_worker()
    robot = ROBOT.format(scans=[office_scan(4, 8, seed=seed) for seed in range(4)])
    sandbox.run(sandbox.python(f"{robot}\n{example.text}".replace("from robot import", "#")))
    answers = client.wait("location", 24, "robot-1")
    scanned, last = answers[3], answers[-1]
    assert last["scan"]["x"] is None
    assert 8 < last["x"] - scanned["x"] < 11
    assert abs(last["y"] - scanned["y"]) < 2


@examples(PAGE, message='"cm": 412', mapping="[uwb]", commands="fit anchors.csv")
def test_a_uwb_gateway(sandbox, message, mapping, commands):
    anchors = "".join(f"{one.id},{one.x},{one.y}\n" for one in OFFICE.transmitters[:9])
    (sandbox.folder / "anchors.csv").write_text(f"id,x,y\n{anchors}")
    (sandbox.folder / "uwb.toml").write_text(mapping.text)
    (sandbox.folder / "sample.json").write_text(message.text)
    shown = sandbox.run("radiofix mapping uwb.toml sample.json --topic gateways/uwb").stdout
    assert "dock,uwb-7f3a,,,,4.12,," in shown
    *setting_up, up = commands.commands
    for command in setting_up:
        sandbox.run(command)
    at, rng = OFFICE.building.position(15, 8, "1"), np.random.default_rng(0)

    def report():
        ranges = [{"anchor": a, "cm": round(100 * m)} for a, m in OFFICE.ranges(at, rng).items()]
        payload = json.dumps(json.loads(message.text) | {"ranges": ranges})
        gateway.publish(Message("gateways/uwb", payload.encode()))

    def fixes():
        answers = (json.loads(one.payload) for one in list(gateway.heard))
        return [(one["x"], one["y"]) for one in answers if not one["outside"] and one["x"]][1:]

    with (
        Probe(sandbox.up(up).broker, "radiofix/default/location/forklift") as gateway,
        repeating(report, 0.2),
    ):
        assert math.dist(wait_until(fixes)[-1], at[:2]) < 1
