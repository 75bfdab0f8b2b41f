"""Resends spooled survey frames until the site acknowledges each."""

import contextlib
import math
import threading
import time
from itertools import islice
from queue import SimpleQueue
from typing import Self

from radiofix_agent.spool import Spool
from radiofix_broker.mqtt import Broker, Connection, Message
from radiofix_schemas.errors import RadiofixError
from radiofix_schemas.frames import Ack, FrameError, SurveyFrame, decode, encode
from radiofix_schemas.topics import topic

RESEND_SECONDS = 2.0
MAX_UNANSWERED = 50
LAST_WAIT_SECONDS = 1.0  # after Ctrl-C, for answers that are on their way


class Uplink:
    """Only a worker's ack removes a frame from the spool: the broker's PUBACK proves nothing.

    The store keeps a repeated id once, so sending again is always safe.
    """

    def __init__(self, spool: Spool, broker: Broker, site: str, device: str) -> None:
        self.stored = 0
        self._spool = spool
        self._topic = topic(site, "survey", device)
        self._sent_at = dict.fromkeys(spool.ids(), -math.inf)
        self._acks = SimpleQueue[Ack]()
        self._rejections: list[str] = []  # of single frames
        self._refusals: list[str] = []  # of the login's rights, by the broker
        self._connection = Connection(
            broker, on_message=self._hear, on_refused=self._refusals.append
        )
        self._connection.subscribe(topic(site, "ack", device), qos=1)

    def __enter__(self) -> Self:
        self._connection.start(wait=True)
        return self

    def __exit__(self, *_: object) -> None:
        self._connection.close()

    def add(self, frame: SurveyFrame) -> None:
        """Spool a frame, and send what is due."""
        self._spool.add(frame.id, encode(frame))
        self._sent_at[frame.id] = -math.inf
        self._exchange()

    def finish(self, timeout: float, stop: threading.Event) -> None:
        """Wait until all is stored. Raise after `timeout` seconds without an ack."""
        deadline = time.monotonic() + timeout
        while self._sent_at:
            before = self.stored
            self._exchange()
            now = time.monotonic()
            if stop.is_set():
                deadline = min(deadline, now + LAST_WAIT_SECONDS)
            elif self.stored > before:
                deadline = now + timeout
            if self._sent_at and now > deadline:
                raise self._unfinished(str(self._connection.problem or "no worker has answered"))
            time.sleep(0.02)
        if self._rejections:
            raise RadiofixError(
                f"{self._rejections[0]}. Scans stored: {self.stored}. Refused:"
                f" {len(self._rejections)}, moved to {self._spool.refused} and not sent again"
            )

    def _hear(self, message: Message) -> None:
        with contextlib.suppress(FrameError):
            self._acks.put(decode(Ack, message.payload))

    def _exchange(self) -> None:
        while not self._acks.empty():
            self._settle(self._acks.get())
        if self._refusals:
            raise self._unfinished(self._refusals[0])
        now = time.monotonic()
        for frame_id, sent_at in list(islice(self._sent_at.items(), MAX_UNANSWERED)):
            if now - sent_at > RESEND_SECONDS:
                self._send(frame_id, now)

    def _send(self, frame_id: str, now: float) -> None:
        payload = self._spool.payload(frame_id)
        if fault := _unanswerable(frame_id, payload):
            del self._sent_at[frame_id]
            self._reject(frame_id, f"scan {frame_id} is damaged: {fault}")
        elif self._connection.publish(Message(self._topic, payload, qos=1)):
            self._sent_at[frame_id] = now

    def _reject(self, frame_id: str, cause: str) -> None:
        self._spool.set_aside(frame_id)
        self._rejections.append(cause)

    def _settle(self, ack: Ack) -> None:
        if self._sent_at.pop(ack.id, None) is None:  # a repeat, or not ours
            return
        if ack.error:
            self._reject(ack.id, f"the site refused scan {ack.id}: {ack.error}")
        else:
            self._spool.remove(ack.id)
            self.stored += 1

    def _unfinished(self, cause: str) -> RadiofixError:
        return RadiofixError(
            f"{cause}. Scans not yet stored: {len(self._spool.ids())}, safe in"
            f" {self._spool.folder}. The next survey sends them, as does `survey --resume`"
        )


def _unanswerable(frame_id: str, payload: bytes) -> str | None:
    """The damage, if any, that keeps a worker from reading this frame's id and acking it."""
    try:
        return None if decode(Ack, payload).id == frame_id else "its file has been renamed"
    except FrameError as error:
        return str(error)
