"""The scans of a carried tag, as the workers merge them from the receivers' reports."""

import contextlib
import logging
import shlex
import threading
import time
from collections.abc import Collection, Iterator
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
    """Takes the place of a radio, so a survey records just what the tag will be located from.

    A survey takes a receiver's silence for distance. So it gives no scan while one is down, unless
    that one is among those to do `without`.
    """

    def __init__(
        self,
        broker: Broker,
        site: str,
        tag: str,
        stop: threading.Event,
        without: Collection[str] = (),
    ) -> None:
        self._tag, self._stop = tag, stop
        self._without = {name.lower() for name in without}
        self._scans = SimpleQueue[Scan]()
        self._hearing: set[str] = set()
        self._down = frozenset[str]()
        self._connection = Connection(broker, on_message=self._hear)
        self._connection.subscribe(every(site, "status/receiver"))
        self._connection.subscribe(topic(site, "merged", tag))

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
            if self._down:
                self._wait_for_receivers()
                last_heard = time.time()
                due = last_heard + settle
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

    def _wait_for_receivers(self) -> None:
        deadline = time.monotonic() + SILENCE_SECONDS
        while (down := sorted(self._down)) and not self._stop.wait(0.1):
            if time.monotonic() > deadline:
                raise RadiofixError(
                    f"still down: {', '.join(down)}. Mend that or, if it is gone for good, add "
                    + " ".join(f"--without {shlex.quote(name)}" for name in down)
                )

    def _hear(self, message: Message) -> None:
        _, channel, name = parse(message.topic)
        if channel == "merged":
            levels = decode(ScanFrame, message.payload).rssi
            if not self._down:
                self._scans.put(Scan(round(time.time(), 3), levels))
            for receiver in sorted(levels.keys() - self._hearing):
                log.info("%s hears %s at %.0f dBm", receiver, self._tag, levels[receiver])
            self._hearing.update(levels)
        elif name.lower() not in self._without:
            status = Status.model_validate_json(message.payload) if message.payload else None
            if not status or (status.online and not status.problem):
                self._down -= {name}
            elif name not in self._down:
                self._down |= {name}
                log.warning("%s is down; no scan is kept until it is back", name)
