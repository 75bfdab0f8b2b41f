"""A device's or receiver's link to its site."""

import contextlib
import secrets
import time
from collections.abc import Iterable
from itertools import count
from pathlib import Path
from typing import Literal, Self

from radiofix_agent import VERSION
from radiofix_agent.delivery.link import Link
from radiofix_agent.delivery.outbox import AGENT_PACE
from radiofix_agent.radio import Scan
from radiofix_broker.background import repeating
from radiofix_broker.client.statuses import HEARTBEAT_SECONDS, online, status_message
from radiofix_broker.mqtt import Broker
from radiofix_schemas.frames import FixFrame, ScanFrame, encode
from radiofix_schemas.topics import topic

SHORTEST_GAP_SECONDS = 1 / 45  # a worker steps one device's scans in turn, at most 50 a second


class Agent:
    """Publishes frames, with a heartbeat and a last will. Use it in a `with` block.

    It waits for a broker that is away, and keeps an hour of frames until a worker has them: in
    memory, and during an outage also in the folder `spool`, if that is given. It raises
    RefusedError if the login or a frame is refused.
    """

    def __init__(
        self,
        broker: Broker,
        site: str,
        name: str,
        *,
        channel: Literal["scan", "heard", "fix"] = "scan",
        scanner: str | None = None,
        spool: Path | None = None,
    ) -> None:
        self._topic = topic(site, channel, name)
        self._status_topic = topic(
            site, "status/receiver" if channel == "heard" else "status/agent", name
        )
        self._scanner = scanner
        self._boot, self._sequence = secrets.token_hex(4), count()
        self._last_scan: float | None = None
        self._problem: str | None = None
        self._open = contextlib.ExitStack()
        self._link = Link(
            broker,
            site,
            self._status_topic,
            AGENT_PACE,
            device=None if channel == "heard" else name,
            spool=spool,
            on_connect=self._beat,
        )

    def __enter__(self) -> Self:
        self._open.enter_context(self._link)
        self._open.enter_context(repeating(self._beat, HEARTBEAT_SECONDS))
        return self

    def __exit__(self, error_type: object, *_: object) -> None:
        self._open.close()
        if error_type is None:
            self._link.raise_if_refused()

    def publish(self, scans: Iterable[Scan]) -> None:
        """Send each scan as it comes, but no faster than a worker follows one device."""
        for scan in scans:
            t, rssi, move, ranges = Scan(*scan)
            self.send(ScanFrame(t=t, rssi=rssi, move=move, range=ranges))
            time.sleep(SHORTEST_GAP_SECONDS)

    def send(self, frame: ScanFrame | FixFrame) -> None:
        """Send a frame that comes from a scan just made."""
        self._link.raise_if_refused()
        if isinstance(frame, ScanFrame):
            added: dict[str, object] = {"age": frame.age or 0.0}
            if frame.boot is None:  # numbered, so that a worker knows a repeat
                added |= {"boot": self._boot, "seq": next(self._sequence)}
            frame = frame.model_copy(update=added)
        self._link.send(self._topic, encode(frame), frame.t)
        if isinstance(frame, ScanFrame) and frame.scan.is_move_only:
            return  # it says nothing of the radio's health
        changed = self._last_scan is None or self._problem is not None
        self._last_scan, self._problem = time.monotonic(), None
        if changed:
            self._beat()

    def report(self, problem: str) -> None:
        """Tell the site what keeps this device from scanning, until the next scan."""
        self._problem = problem
        self._beat()

    def _beat(self) -> None:
        age = None if self._last_scan is None else round(time.monotonic() - self._last_scan, 1)
        status = online(
            version=VERSION,
            scanner=self._scanner,
            scan_age=age,
            problem=self._problem,
            dropped=self._link.dropped,
        )
        self._link.connection.publish(status_message(self._status_topic, status))
