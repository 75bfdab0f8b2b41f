"""Publishing recorded scans as if devices were making them."""

import secrets
import threading
import time
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial
from typing import NamedTuple

import numpy as np
from pydantic import ValidationError

from radiofix_agent import VERSION
from radiofix_agent.agent import SHORTEST_GAP_SECONDS
from radiofix_broker.background import repeating
from radiofix_broker.client.statuses import HEARTBEAT_SECONDS, OFFLINE, online, status_message
from radiofix_broker.mqtt import Broker, Connection, Message, RefusedError, wait_for_broker
from radiofix_estimator.core.scans import Scans
from radiofix_schemas.errors import RadiofixError, first_fault
from radiofix_schemas.frames import ScanFrame, encode
from radiofix_schemas.names import check_name
from radiofix_schemas.topics import topic

LONGEST_PAUSE_SECONDS = 60.0  # a recording may go on the next day
MAX_IN_FLIGHT = 200
MAX_STATUSES = 100  # each is retained, so a larger replay appears in Health under one name


class Cue(NamedTuple):
    """A message, and how many seconds into the replay it is due."""

    due: float
    message: Message


def schedule(scans: Scans, devices: Sequence[str], site: str, interval: float) -> list[Cue]:
    """Row i as a frame of `devices[i]`. All devices start at once and keep their recorded times.

    A device with a scan that has no time goes in file order, `interval` apart, from now.
    """
    rows_by_device = defaultdict(list)
    for row, device in enumerate(devices):
        rows_by_device[device].append(row)
    boot, now, cues = secrets.token_hex(4), time.time(), []
    for device, rows in rows_by_device.items():
        scan_topic = topic(site, "scan", check_name(device, "device"))
        times = scans.time[rows]
        if np.isnan(times).any():
            times = now + interval * np.arange(len(rows))
        order = np.argsort(times, kind="stable")
        pauses = np.diff(times[order], prepend=times.min()).clip(max=LONGEST_PAUSE_SECONDS)
        for seq, (index, due) in enumerate(zip(order, pauses.cumsum().tolist(), strict=True)):
            row = rows[index]
            try:
                frame = ScanFrame(
                    t=times[index],
                    rssi=scans.readings(row),
                    move=scans.move(row),
                    range=(scans.ranges and scans.ranges.readings(row)) or None,
                    boot=boot,
                    seq=seq,
                    age=0.0,
                )
            except ValidationError as error:
                raise RadiofixError(f"scan {row + 1}: {first_fault(error)}") from error
            cues.append(Cue(due, Message(scan_topic, encode(frame), qos=1)))
    return sorted(cues, key=lambda cue: cue.due)


def paced(cues: Iterable[Cue], speed: float, max_rate: float) -> list[Cue]:
    """The cues at a speed, or flat out if it is 0, but never so fast that workers shed scans."""
    free_at = defaultdict[str, float](float)  # by device
    wanted = []
    for due, message in cues:
        wanted.append(Cue(max(due / speed if speed else 0.0, free_at[message.topic]), message))
        free_at[message.topic] = wanted[-1].due + SHORTEST_GAP_SECONDS
    spread, earliest = [], 0.0
    for due, message in sorted(wanted, key=lambda cue: cue.due):
        spread.append(Cue(max(due, earliest), message))
        earliest = spread[-1].due + 1 / max_rate
    return spread


@contextmanager
def as_agents(names: Sequence[str], broker: Broker, site: str) -> Iterator[None]:
    """Keep up these agents' statuses. A connection has one last will; the others fall silent."""
    topics = [topic(site, "status/agent", name) for name in names]

    def beat() -> None:
        for own in topics:
            link.publish(status_message(own, online(version=VERSION, scanner="replay")))

    will = status_message(topics[0], OFFLINE)
    link = Connection(broker, on_connect=beat, on_refused=lambda _: None, will=will)
    with link.start(wait=True):
        try:
            with repeating(beat, HEARTBEAT_SECONDS):
                yield
        finally:
            for own in topics:
                link.publish(status_message(own, OFFLINE))


def publish(cues: Sequence[Cue], broker: Broker, stop: threading.Event) -> int:
    """Send each cue until the broker has taken it, and return how many it took.

    One connection serves all devices, so their number is not limited by file descriptors.
    """
    if not wait_for_broker(broker, stop):
        return 0
    waiting, in_flight = deque(enumerate(cues)), set[int]()
    lost: list[int] = []
    refusals: list[str] = []

    def settle(index: int, failure: str | None) -> None:
        in_flight.remove(index)
        if failure:
            lost.append(index)

    connection = Connection(broker, on_refused=refusals.append)
    with closing(connection):
        connection.connect()
        started = time.monotonic()
        while (waiting or in_flight) and not (stop.is_set() or refusals):
            pause = 0.1
            while waiting and len(in_flight) < MAX_IN_FLIGHT:
                index, (due, message) = waiting[0]
                early = started + due - time.monotonic()
                if early > 0:
                    pause = min(pause, early)
                    break
                if not connection.publish(message, partial(settle, index)):
                    break
                in_flight.add(index)
                waiting.popleft()
            connection.poll(pause)
            waiting.extendleft((index, cues[index]) for index in sorted(lost, reverse=True))
            lost.clear()
    if refusals:
        raise RefusedError(refusals[0])
    return len(cues) - len(waiting) - len(lost)
