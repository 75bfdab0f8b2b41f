"""The people of the demo: they walk through the simulated office, and their devices scan."""

import threading
import time
from collections import deque
from contextlib import ExitStack

import numpy as np

from radiofix.simulation import DEVICES, STEP_COUNTERS, Device, Position, Radio, StepCounter, Walker
from radiofix_agent.agent import Agent
from radiofix_broker import Broker
from radiofix_schemas.frames import ScanFrame
from radiofix_schemas.messages import Estimate

SCAN_SECONDS = 1.0
_REMEMBERED_SCANS = 60


class Crowd:
    """Publishes through real agents, and remembers where each recent scan was truly made."""

    def __init__(self, radio: Radio, rng: np.random.Generator) -> None:
        self._devices = {device: Device(radio, rng) for device in DEVICES}
        self._walkers = {device: Walker(radio.building, rng) for device in DEVICES}
        self._counters = {device: StepCounter(rng) for device in STEP_COUNTERS}
        self._moments = deque([(0.0, self._advance(0))], maxlen=_REMEMBERED_SCANS)

    def positions(self) -> dict[str, Estimate]:
        """Where everyone is now."""
        now = self._moments[-1][1].items()
        return {name: Estimate(x=round(x, 2), y=round(y, 2), floor=f) for name, (x, y, f, _) in now}

    def truth(self, device: str, t: float) -> Position | None:
        """Where a device was at one of its scans."""
        return dict(self._moments.copy()).get(t, {}).get(device)

    def walk(self, broker: Broker, site: str, stop: threading.Event) -> None:
        """Walk and scan until `stop` is set."""
        with ExitStack() as running:
            agents = {
                device: running.enter_context(Agent(broker, site, device, scanner="simulated"))
                for device in self._walkers
            }
            while not stop.is_set():
                t, positions = round(time.time(), 3), self._advance(SCAN_SECONDS)
                self._moments.append((t, positions))
                for device, position in positions.items():
                    rssi = self._devices[device].scan(position, time.monotonic())
                    counter = self._counters.get(device)
                    move = counter.move(position) if counter else None
                    agents[device].send(ScanFrame(t=t, rssi=rssi, move=move))
                stop.wait(SCAN_SECONDS)

    def _advance(self, seconds: float) -> dict[str, Position]:
        return {device: walker.advance(seconds) for device, walker in self._walkers.items()}
