"""Sends each frame until a worker has it. No I/O, and no locking.

A broker acknowledges a frame even if nobody will read it, so a frame is released only when a worker
confirms it: by its answer to a device, or by its heartbeats to a receiver or bridge. An agent that
has never heard a worker may be forbidden to. It then relies on the broker's acknowledgements, but
keeps its frames in case a worker is heard later.
"""

import math
import random
import zlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from itertools import takewhile
from typing import NamedTuple

from radiofix_agent.delivery.kept import Kept, KeptFrames
from radiofix_broker.mqtt.session import OnDone

BACKLOG_BURST = 100.0  # frames at once
MAX_WINDOW = 20.0  # backlog frames on their way. A loss cuts it to one, to spare a busy worker
WINDOW_GROWTH = 0.25  # for each answer
ANSWER_SECONDS = 4.0  # a worker drops a scan that has waited 1.5 s
MAX_UNANSWERED = 6  # a frame that working workers ignore this often is dropped
STALL_SECONDS = 3.0  # a frame put on a link this slow would arrive with a false age
PROBE_SECONDS = 3.0  # with no live scan for this long, the oldest is sent to probe for a worker
REJOIN_SECONDS = 5.0  # a worker finds a restarted broker within this time


class Pace(NamedTuple):
    """How an outbox suits the amount that it sends."""

    backlog_rate: float  # frames a second
    live_qos: int  # while workers are known to listen; otherwise it is 1


AGENT_PACE = Pace(10.0, 1)  # an hour of scans takes 3 minutes
BRIDGE_PACE = Pace(200.0, 0)  # waiting for the broker's acknowledgements would limit its rate


@dataclass(slots=True, eq=False)
class _Attempt:
    frame: Kept
    sent: float
    paced: bool  # it is of the backlog, sent while a worker was listening
    taken: float = math.inf  # when the broker acknowledged it


class Outbox:
    """Live frames go at once. The rest follow, oldest first, while a worker is listening.

    `answered` says whether workers answer each frame, as they do a device's and not a receiver's.
    `publish` takes a topic, a payload, and a callback for QoS 1 or None for QoS 0.
    """

    def __init__(
        self,
        publish: Callable[[str, bytes, OnDone | None], bool],
        clock: Callable[[], float],
        pace: Pace,
        *,
        answered: bool,
    ) -> None:
        self.frames = KeptFrames()
        self._publish, self._clock, self._pace, self._answered = publish, clock, pace, answered
        self._sent: dict[int, _Attempt] = {}  # by frame, in the order of sending
        self._untaken: list[_Attempt] = []
        self._hears_workers = self._listening = False
        self._window, self._credit, self._credit_at = MAX_WINDOW, BACKLOG_BURST, clock()
        self._probe_at = self._hold_until = self._rejoined_at = -math.inf

    def send(self, topic: str, payload: bytes, t: float) -> None:
        """Send a frame that was just made, or keep it if the link is down or stalled."""
        now = self._clock()
        self.frames.add(kept := Kept(topic, t, now, zlib.compress(payload)))
        if self._untaken and now - self._untaken[0].sent > STALL_SECONDS:
            self.frames.owe(kept)
        else:
            self._send(kept, now, live=payload)
        self._trim(now)

    def restore(self, frames: Iterable[Kept]) -> None:
        """Add the frames of an earlier run to the backlog."""
        for kept in frames:
            self.frames.add(kept)
            self.frames.owe(kept)
        self._trim(self._clock())

    def undelivered(self) -> dict[int, Kept]:
        """The frames that are owed or await confirmation, by number."""
        awaited = self._sent.values() if self._hears_workers else self._untaken
        return self.frames.all_owed() | {each.frame.number: each.frame for each in awaited}

    def connected(self) -> None:
        """Start on a new link, where a worker may not have arrived yet."""
        now = self._clock()
        self._probe_at = now + PROBE_SECONDS
        if self.frames.owed:
            self._rejoined_at = now + REJOIN_SECONDS

    def lose_worker(self) -> None:
        """Owe every unconfirmed frame; if workers are never heard, only the last few seconds'."""
        doubted = list(self._sent.values())
        if doubted and not self._hears_workers:
            since = doubted[-1].sent - ANSWER_SECONDS if self._listening else math.inf
            doubted = [each for each in doubted if each.sent > since]
        self._owe(*doubted)
        self._listening = False

    def answer(self, t: float) -> None:
        """Take in a worker's answer to the frame with this time."""
        if attempt := next((each for each in self._sent.values() if each.frame.t == t), None):
            if not (self._hears_workers and self._listening):
                self._owe(*takewhile(lambda each: each is not attempt, self._sent.values()))
            self._hears_workers = self._listening = True
            self._window = min(MAX_WINDOW, self._window + WINDOW_GROWTH)
            self._release(attempt)

    def workers(self, *, listening: bool, unbroken: bool) -> None:
        """Take in whether workers are listening, and whether they have been all along."""
        if not (unbroken and self._hears_workers):
            self._owe(*self._sent.values())
        self._hears_workers, self._listening = True, listening

    def vouch(self, until: float) -> None:
        """Release the frames that the broker had taken by this time, as workers have had them."""
        for attempt in [each for each in self._sent.values() if each.taken < until]:
            self._release(attempt)

    def hurry(self) -> None:
        """Cancel every back-off, since the agent is stopping."""
        self._probe_at = self._hold_until = self._rejoined_at = -math.inf

    def pump(self) -> None:
        """Send what is due of the backlog. Call it after any news, and several times a second."""
        now, awaits_answers = self._clock(), self._answered and self._hears_workers
        earned = (now - self._credit_at) * self._pace.backlog_rate  # a token bucket
        self._credit, self._credit_at = min(BACKLOG_BURST, self._credit + earned), now
        if awaits_answers:
            self._time_out(now)
        if now < self._hold_until:
            return
        pending = self._sent.values() if awaits_answers else self._untaken
        while self.frames.owed and self._listening and self._credit >= 1:
            if sum(each.paced for each in pending) + 1 > self._window:
                return
            self._credit -= 1
            self._send(self.frames.take_oldest(), now, paced=True)
        may_probe = (self._answered or not self._hears_workers) and not self._untaken
        if self.frames.owed and may_probe and not self._listening and now >= self._probe_at:
            self._send(self.frames.take_oldest(), now)

    def _send(self, kept: Kept, now: float, *, paced: bool = False, live: bytes = b"") -> None:
        """`live` is the payload of a frame that is sent as it is made."""
        attempt, self._probe_at = _Attempt(kept, now, paced), now + PROBE_SECONDS
        at_qos_0 = live and not self._pace.live_qos and self._hears_workers and self._listening
        on_done = None if at_qos_0 else partial(self._done, attempt)
        if not self._publish(kept.topic, live or kept.payload(now), on_done):
            self.frames.owe(kept)
            self.lose_worker()
            return
        self._sent[kept.number] = attempt
        if at_qos_0:
            attempt.taken = now
        else:
            self._untaken.append(attempt)

    def _trim(self, now: float) -> None:
        for gone in self.frames.trim(now):
            self._sent.pop(gone.number, None)

    def _done(self, attempt: _Attempt, failure: str | None) -> None:
        self._untaken.remove(attempt)
        if self._sent.get(attempt.frame.number) is not attempt:
            return
        now = self._clock()
        if failure:
            self._owe(attempt)
            self.lose_worker()
            return
        attempt.taken = now
        if not self._hears_workers:
            self._listening = now >= self._rejoined_at
        if not (self._listening or (self._answered and self._hears_workers)):
            self._owe(attempt)

    def _time_out(self, now: float) -> None:
        for attempt in [each for each in self._sent.values() if now - each.taken > ANSWER_SECONDS]:
            kept, self._listening = attempt.frame, False
            if attempt.paced:
                kept.unanswered += 1
                pause = 2**kept.unanswered * random.uniform(0.5, 1.0)
                self._window, self._hold_until = 1.0, max(self._hold_until, now + pause)
            if kept.unanswered < MAX_UNANSWERED:
                self._owe(attempt)
            else:
                self._release(attempt)
                self.frames.dropped += 1

    def _owe(self, *attempts: _Attempt) -> None:
        for attempt in attempts:
            self.frames.owe(self._sent.pop(attempt.frame.number).frame)

    def _release(self, attempt: _Attempt) -> None:
        self.frames.release(self._sent.pop(attempt.frame.number).frame)
