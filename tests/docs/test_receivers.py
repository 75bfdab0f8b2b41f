"""The examples of tags that fixed receivers hear, with simulated ESPresense nodes."""

import json
import random
import re
import threading

import pytest

from tests.docs.pages import examples
from tests.support.mqtt import Probe
from tests.support.receivers import espresense
from tests.support.servers import Mosquitto
from tests.support.waiting import wait_until

TAG = "02:00:00:bb:00:02"
RSSI = {"kitchen": -55, "hall": -70, "study": -82}  # dBm of the tag at each node
QUICK = "export RADIOFIX_SECONDS=3 RADIOFIX_SETTLE=0 RADIOFIX_SCANS=3"  # for 15 s, 15 s and 10


class Nodes(Probe):
    """Reports the tag while in a `with` block, and keeps what radiofix publishes."""

    def __init__(self, broker):
        super().__init__(broker, "radiofix/#", "homeassistant/#")
        self._done = threading.Event()
        self._reporter = threading.Thread(target=self._report)

    def wait_for(self, topic, text=""):
        """Wait until a topic that matches holds the text."""
        wait_until(
            lambda: any(re.search(topic, t) and text in last for t, last in self.latest.items()),
            lambda: f"{text} on {topic} in {self.latest}",
        )

    def _report(self):
        noise = random.Random(0)
        while not self._done.wait(0.2):
            for node, rssi in RSSI.items():
                self.publish(espresense(TAG.replace(":", ""), rssi + noise.randint(-2, 2), node))

    def __enter__(self):
        super().__enter__()
        self._reporter.start()
        return self

    def __exit__(self, *error):
        self._done.set()
        self._reporter.join()
        super().__exit__(*error)


@examples("docs/guide/receivers.md", example="device discover")
def test_tracking_a_tag(mosquitto, sandbox, example):
    up, discover, add, survey, refit = example.commands
    sandbox.serve(1883, mosquitto)
    sandbox.run(QUICK)
    nodes = sandbox.enter_context(Nodes(mosquitto.url))
    sandbox.up(up)
    nodes.wait_for("/heard/kitchen")
    assert re.search(f"{TAG}.*kitchen", sandbox.run(discover).stdout)
    for command in (add, survey, refit):
        sandbox.run(command)
    nodes.wait_for("/location/keys", '"room":"kitchen"')


@pytest.fixture
def home_broker():
    with Mosquitto(logins={"radiofix": "open sesame"}) as server:
        yield server


@examples("docs/guide/home-assistant.md", first="radiofix up", second="device discover")
def test_a_room_sensor_in_home_assistant(home_broker, sandbox, first, second):
    *exports, up = first.commands
    discover, add, survey, refit = second.commands
    sandbox.serve(1883, home_broker)
    (sandbox.folder / "mqtt.password").write_text("open sesame\n")
    nodes = sandbox.enter_context(Nodes(home_broker.url.replace("//", "//radiofix:open%20sesame@")))
    for command in (QUICK, *exports):
        sandbox.run(command)
    sandbox.up(up)
    nodes.wait_for("/heard/kitchen")
    strongest = sandbox.run(discover).stdout.split()[0]
    for command in (add.replace("ID", strongest), survey, refit):
        sandbox.run(command)

    nodes.wait_for("^homeassistant/.*/config", '"Room"')
    configs = [json.loads(text) for key, text in nodes.latest.items() if key.endswith("/config")]
    (sensor,) = [config for config in configs if config["name"] == "Room"]
    nodes.wait_for(re.escape(sensor["state_topic"]), "Kitchen")
