"""Gathers readings into each receiver's frames, and keeps its status. No I/O."""

import math
import threading
import time
from collections import defaultdict
from collections.abc import Callable
from statistics import fmean

from radiofix_agent.bridge.formats import Liveness, Reading, room_of, translate
from radiofix_broker.client.capture import BRIDGED
from radiofix_broker.client.statuses import OFFLINE, online, status_message
from radiofix_broker.mqtt import Message
from radiofix_schemas.frames import HeardFrame, encode
from radiofix_schemas.topics import topic

MAX_RECEIVERS = 5_000
SILENCE_SECONDS = 30.0  # after which one with no last will is offline; Theengs pauses for 5
MAX_DEVICES_PER_FRAME = 200  # even with the longest ids, this is within a frame's size


class Relay:
    """Remembers receivers, and no device for longer than it takes to pass it on."""

    def __init__(
        self,
        site: str,
        publish: Callable[[Message], bool],
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self.dropped = 0
        self._site, self._publish, self._clock = site, publish, clock
        self._online: dict[str, bool] = {}
        self._expires: dict[str, float] = {}  # when each is taken for dead, if it stays silent
        self._rooms: dict[str, str | None] = {}
        self._rssi: defaultdict[str, dict[str, list[float]]] = defaultdict(dict)
        self._lock = threading.Lock()

    def take(self, message: Message) -> None:
        """Take in a message from a receiver."""
        update = translate(message.topic, message.payload)
        with self._lock:
            if update and update.receiver not in self._rooms and len(self._rooms) < MAX_RECEIVERS:
                self._rooms[update.receiver] = room_of(message.topic)
            match update:
                case Liveness(receiver, is_online):
                    if self._note(receiver, is_online=is_online):
                        self._expires[receiver] = math.inf  # it has a last will
                # A retained reading may be days old, and carries no time.
                case Reading(receiver, device, rssi, address) if not message.retain:
                    if self._note(receiver, is_online=True):
                        due = self._clock() + SILENCE_SECONDS
                        self._expires[receiver] = max(self._expires.get(receiver, due), due)
                        for name in filter(None, (device, address)):
                            self._rssi[receiver].setdefault(name, []).append(rssi)

    def flush(self, now: float) -> None:
        """Publish what each receiver has heard since the last flush."""
        with self._lock:
            gathered, self._rssi = self._rssi, defaultdict(dict)
        for receiver, heard in gathered.items():
            means = [(device, round(fmean(levels), 2)) for device, levels in heard.items()]
            for start in range(0, len(means), MAX_DEVICES_PER_FRAME):
                rssi = dict(means[start : start + MAX_DEVICES_PER_FRAME])
                frame = HeardFrame(t=now, rssi=rssi, age=0.0)
                sent = self._publish(Message(topic(self._site, "heard", receiver), encode(frame)))
                self.dropped += not sent

    def repeat_statuses(self) -> None:
        """Repeat the receivers' heartbeats. Workers count them as down once this stops."""
        with self._lock:
            for receiver in self._online:
                self._online[receiver] &= self._clock() < self._expires[receiver]
                self._publish_status(receiver)

    def lose_receivers(self) -> None:
        """Say that every receiver is out of reach, and forget them until they are heard from."""
        with self._lock:
            for receiver in list(self._online):
                self._note(receiver, is_online=False)
            self._online.clear()
            self._expires.clear()
            self._rooms.clear()

    def _note(self, receiver: str, *, is_online: bool) -> bool:
        """Publish a change of status. False if MAX_RECEIVERS leaves this one out."""
        if receiver not in self._online and len(self._online) >= MAX_RECEIVERS:
            self.dropped += 1
            return False
        if self._online.get(receiver) != is_online:
            self._online[receiver] = is_online
            self._publish_status(receiver)
        return True

    def _publish_status(self, receiver: str) -> None:
        room = self._rooms.get(receiver)
        status = online(scanner=BRIDGED, room=room) if self._online[receiver] else OFFLINE
        self._publish(status_message(topic(self._site, "status/receiver", receiver), status))
