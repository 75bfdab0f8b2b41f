"""One bridge under 200 simulated Minew gateways, each sending 150 sightings a second.

Nine in ten are of strangers, whose addresses never repeat. It is done at a tenth of that load too.
"""

import json
import random
import time
from itertools import count

import msgpack

from benchmarks.rig.site import Measured
from radiofix_broker.mqtt import Broker, Connection, Message
from tests.support.processes import SCRIPTS
from tests.support.servers import Mosquitto
from tests.support.sources import iso

GATEWAYS, SIGHTINGS, TAGS, SECONDS = 200, 150, 15, 60
IBEACON = "0201061aff4c00021500112233445566778899aabbccddeeff0001{:04x}c5"
STRANGER = "02011a020a0c0aff4c001005031c6e2f9a"


class Load:
    """Publishes batches, and counts the devices in the frames that come back."""

    def __init__(self, url: str) -> None:
        self.tags = self.strangers = 0
        self._addresses = count(0x4000_0000_0000)
        self.connection = Connection(Broker.from_url(url), on_message=self._count)
        self.connection.subscribe("radiofix/default/heard/+")

    def run(self, gateways: int, seconds: int) -> None:
        """Each gateway uploads once a second."""
        started = time.monotonic()
        for number in range(gateways * seconds):
            time.sleep(max(0, started + number / gateways - time.monotonic()))
            self.connection.publish(self._batch(number % gateways))
        time.sleep(1)

    def _batch(self, gateway: int) -> Message:
        tags = [(0xC2 << 40 | n, IBEACON.format(n)) for n in random.sample(range(300), TAGS)]
        others = [(next(self._addresses), STRANGER) for _ in range(SIGHTINGS - TAGS)]
        common = {"type": "Unknown", "timestamp": iso(time.time()), "rssi": -70}
        entries = [common | {"mac": f"{mac:012X}", "rawData": raw} for mac, raw in tags + others]
        payload = json.dumps([common | {"type": "Gateway"}, *entries]).encode()
        return Message(f"/gw/020000aa{gateway:04x}/status", payload)

    def _count(self, message: Message) -> None:
        names = msgpack.unpackb(message.payload)["rssi"]
        self.tags += sum(name.startswith("ibeacon") for name in names)
        self.strangers += sum(name.startswith("40:") for name in names)


def main() -> None:
    """Print what is carried, and the bridge's memory and CPU time."""
    with (
        Mosquitto() as broker,
        Measured(SCRIPTS / "radiofix-agent", "bridge", "--broker", broker.url) as bridge,
    ):
        bridge.wait_for("bridging")
        load = Load(broker.url)
        with load.connection:
            for gateways, seconds in ((GATEWAYS // 10, 15), *[(GATEWAYS, SECONDS // 3)] * 3):
                load.tags = load.strangers = 0
                cpu, began = bridge.cpu_seconds(), time.monotonic()
                load.run(gateways, seconds)
                sent, took = gateways * seconds * SIGHTINGS, time.monotonic() - began - 1
                print(
                    f"{gateways} gateways, {sent / took:,.0f} sightings a second:"
                    f" {(load.tags + load.strangers) / sent:.1%} carried,"
                    f" in {bridge.megabytes():.1f} MB"
                    f" and {(bridge.cpu_seconds() - cpu) / took:.0%} of a core"
                )


if __name__ == "__main__":
    main()
