"""A real Home Assistant and Mosquitto, the add-on, and radios that stand-in proxies hear."""

import contextlib
import json
import random
import shutil
import socket
from pathlib import Path

from radiofix_broker.background import repeating
from radiofix_store import open_store
from tests.support.processes import Process
from tests.support.servers import HOST, UnavailableError, free_port
from tests.support.supervisor import Supervisor
from tests.support.waiting import wait_until

ROOT = Path(__file__).parents[2]
PYTHON = ROOT / ".home-assistant/bin/python"
PROXIES = {
    f"02:00:00:00:AA:0{number}": area
    for number, area in enumerate(["Living room", "Kitchen", "Stairs", "Bedroom"])
}


TAG = "C2:00:00:00:00:01"
ROOM, KITCHEN = "sensor.phone_room", "binary_sensor.kitchen_occupancy"
HEALTH = "binary_sensor.radiofix_health"
RESIDENT = [{"id": "resident", "name": "Resident", "device_trackers": ["device_tracker.phone"]}]


def in_area(area):
    """A tag's level at each proxy."""
    return {
        source: (-55 if own == area else -85) + random.randrange(-3, 4)
        for source, own in PROXIES.items()
    }


def offered(page):
    return [option["value"] for option in page["fields"][0]["selector"]["select"]["options"]]


class Home(contextlib.ExitStack):
    """`radios` gives, each second, every advertisement as the arguments of core.py's `hear`."""

    def __init__(self, broker, folder, release=None, **configuration):
        super().__init__()
        if not PYTHON.exists():
            raise UnavailableError("Home Assistant is not installed: run `make home-assistant`")
        self.broker, self.folder, self.radios = broker, folder, list
        self._port, self._runs = free_port(), []
        config = folder / "config"
        self.release = release  # a folder with the source of an earlier add-on
        self.install(release or ROOT)
        shutil.copytree(ROOT / "blueprints", config / "blueprints/automation/radiofix")
        (config / "configuration.yaml").write_text(json.dumps(configuration))

    def __enter__(self):
        with contextlib.ExitStack() as failing:
            failing.push(self)
            self.supervisor = self.enter_context(Supervisor(self.broker.port))
            self.start_addon()
            self.start_core()
            self.call("plug_in", PROXIES)
            self.enter_context(repeating(self._advertise, 1.0))
            failing.pop_all()
        return self

    def install(self, release):
        """The integration, as HACS does."""
        installed = self.folder / "config/custom_components"
        shutil.rmtree(installed, ignore_errors=True)
        shutil.copytree(release / "custom_components", installed)

    def store(self):
        return open_store(f"sqlite:///{self.folder}/data/store.db")

    def start_addon(self):
        started = self.supervisor.start_addon(self.folder / "data", release=self.release)
        self.addon = self.enter_context(started)
        self._runs.append(self.addon)

    def start_core(self):
        script, config = ROOT / "tests/home_assistant/core.py", self.folder / "config"
        self.core = self.enter_context(
            Process(PYTHON, script, config, self.broker.port, self._port)
        )
        self._runs.append(self.core)
        self.core.wait_for("started")

    def call(self, *request):
        with socket.create_connection((HOST, self._port), 90) as link:
            link.sendall(json.dumps(request).encode() + b"\n")
            answer = link.makefile().read()
        if not answer:
            raise ConnectionError(self.core.output)
        return json.loads(answer)

    def state(self, entity):
        return self.call("states").get(entity, [None])[0]

    def expect(self, entity, state, timeout=40):
        wait_until(
            lambda: self.state(entity) == state,
            lambda: f"{entity} to be {state}, in {self.call('states')}\n{self.logs}",
            timeout,
        )

    @property
    def logs(self):
        return "\n".join(run.output for run in self._runs)

    @property
    def complaints(self):
        """Home Assistant's warnings and errors, but for the one about any custom part."""
        lines = self.core.stderr.splitlines()
        return [line for line in lines if "not been tested" not in line] + [*self.call("repairs")]

    @property
    def fired(self):
        lines = self.logs.splitlines()
        return [line.removeprefix("fired: ") for line in lines if line.startswith("fired: ")]

    def _advertise(self):
        with contextlib.suppress(OSError):  # Home Assistant is restarting
            for advertisement in self.radios():
                self.call("hear", *advertisement)
