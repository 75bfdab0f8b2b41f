"""The scans of a carried tag, as the workers merge them from the receivers' reports."""

import contextlib
import logging
import threading
import time
from collections.abc import Iterator
from queue import Empty, SimpleQueue
from typing import Self

from radiofix_agent.radio import Scan
from radiofix_broker.address import Broker
from radiofix_broker.connection import Connection, Message
from radiofix_schemas.errors import RadiofixError
from radiofix_schemas.frames import ScanFrame, decode
from radiofix_schemas.messages import Status
from radiofix_schemas.topics import every, parse, topic

log = logging.getLogger(__name__)

ESPRESENSE_SMOOTHING_SECONDS = 15.0
SILENCE_SECONDS = 30.0  # several of the slowest receivers' reports


class TagListener:
    """Takes the place of a radio, so a survey records just what the tag will be located from."""

    def __init__(self, broker: Broker, site: str, tag: str, stop: threading.Event) -> None:
        self._tag, self._stop = tag, stop
        self._scans = SimpleQueue[Scan]()
        self._hearing: set[str] = set()
        self._down: set[str] = set()
        self._connection = Connection(broker, on_message=self._hear)
        self._connection.subscribe(topic(site, "merged", tag))
        self._connection.subscribe(every(site, "status/receiver"))

    def __enter__(self) -> Self:
        self._connection.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._connection.close()

    def scans(self, interval: float, settle: float) -> Iterator[Scan]:
        """A scan each interval, once `settle` seconds have washed out the way here."""
        if settle:
            log.info(
                "hold %s still for %g s, while the receivers' levels settle", self._tag, settle
            )
        last_heard = time.time()
        due = last_heard + settle
        while not self._stop.is_set():
            with contextlib.suppress(Empty):
                scan = self._scans.get(timeout=0.1)
                last_heard = scan.t
                if scan.t >= due:
                    due = max(due + interval, scan.t)
                    yield scan
            if time.time() - last_heard > SILENCE_SECONDS:
                if not self._hearing:
                    raise RadiofixError(
                        f"no receiver has heard {self._tag}: check that `radiofix device list` has"
                        " it, that a worker and the bridge run, and that this login is a surveyor's"
                    )
                log.warning("no receiver hears %s now; still listening", self._tag)
                last_heard = time.time()

    def _hear(self, message: Message) -> None:
        _, channel, name = parse(message.topic)
        if channel == "merged":
            levels = decode(ScanFrame, message.payload).rssi
            self._scans.put(Scan(round(time.time(), 3), levels))
            for receiver in sorted(levels.keys() - self._hearing):
                log.info("%s hears %s at %.0f dBm", receiver, self._tag, levels[receiver])
            self._hearing.update(levels)
        elif message.payload and name not in self._down:
            status = Status.model_validate_json(message.payload)
            if status.problem or not status.online:
                self._down.add(name)
                log.warning("%s is down, and this visit will have it as not hearing", name)
