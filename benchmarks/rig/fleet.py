"""Many devices on one connection, sending real scans and timing the answers."""

import random
import time
from collections.abc import Callable, Sequence

import msgpack

from radiofix_broker.mqtt import Broker, Connection, Message
from radiofix_worker.ingest.bulk_client import BulkClient

Frame = dict[str, object]


class Fleet:
    """Each device goes through the scans in order from a start of its own."""

    def __init__(
        self,
        url: str,
        scans: Sequence[dict[str, float]],
        devices: int,
        qos: int = 0,
        keepalive: int = 4,
    ) -> None:
        self.devices, self.qos = devices, qos
        self.first_device = 0
        """Raising it makes the oldest devices leave, and as many new ones come."""
        self.tamper: Callable[[str, Frame], list[Frame]] = lambda _, frame: [frame]
        """Says what is sent in place of a device's frame."""
        self.sent = 0
        self.answers: list[tuple[float, bytes]] = []  # when each came
        self.acks: list[bytes] = []
        self.events: list[tuple[float, bytes]] = []  # when each came, after `hear_events`
        self._scans = scans
        self._starts = [random.Random(device).randrange(len(scans)) for device in range(devices)]
        self.connection = Connection(
            Broker.from_url(url), on_message=self._heard, keepalive=keepalive, client=BulkClient
        )
        self.connection.subscribe("radiofix/default/location/+", qos)
        self.connection.subscribe("radiofix/default/ack/+", 1)
        self.connection.connect()

    def hear_events(self) -> None:
        """Keep the site's events from now on."""
        self.connection.subscribe("radiofix/default/event/+", 1)

    def send(self, count: int, *, step: float | None = None) -> None:
        """Send the next scans, stamped with the time, or `step` seconds after a device's last."""
        for _ in range(count):
            turn, slot = divmod(self.sent, self.devices)
            self.sent += 1
            device = f"d{self.first_device + (slot - self.first_device) % self.devices}"
            rssi = self._scans[(self._starts[slot] + turn) % len(self._scans)]
            frame = {"v": 1, "t": turn * step if step else time.time(), "rssi": rssi}
            for each in self.tamper(device, frame):
                self.publish(f"scan/{device}", msgpack.packb(each), self.qos)

    def publish(self, topic: str, payload: bytes, qos: int = 0) -> None:
        """Send anything under the site."""
        self.connection.publish(Message(f"radiofix/default/{topic}", payload, qos))

    def run(self, rate: float, seconds: float) -> None:
        """Send at a steady rate, whatever comes back."""
        start, before = time.monotonic(), self.sent
        while (elapsed := time.monotonic() - start) < seconds:
            self.send(min(500, int(elapsed * rate) - (self.sent - before)))
            self.connection.poll(0)
            time.sleep(0.002)

    def saturate(self, seconds: float, window: int) -> int:
        """Keep `window` scans unanswered, a second apart for each device. Count the answers."""
        until, sent, answered = time.monotonic() + seconds, self.sent, len(self.answers)
        while time.monotonic() < until:
            self.send(window - (self.sent - sent) + (len(self.answers) - answered), step=1.0)
            self.connection.poll(0)
            time.sleep(0.005)
        self.settle()
        return len(self.answers) - answered

    def settle(self) -> None:
        """Wait until answers stop coming."""
        count = -1
        while count != len(self.answers):
            count = len(self.answers)
            self.run(0, 0.5)

    def _heard(self, message: Message) -> None:
        if "/ack/" in message.topic:
            self.acks.append(message.payload)
        elif "/event/" in message.topic:
            self.events.append((time.time(), message.payload))
        else:
            self.answers.append((time.time(), message.payload))
