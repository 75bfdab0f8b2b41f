"""What is kept and how it is paced, on a made-up clock."""

import random
from itertools import pairwise

import pytest

from radiofix_agent.delivery import kept
from radiofix_agent.delivery.outbox import AGENT_PACE, BRIDGE_PACE, Outbox
from radiofix_agent.delivery.workers import WorkerWatch
from radiofix_schemas.frames import ScanFrame, decode, encode
from radiofix_schemas.messages import Status


class Link:
    """A device that scans every 2 s, its broker, and a worker that answers what `answers` picks."""

    def __init__(self, *, answered=True, transmitters=3, pace=AGENT_PACE):
        self._ticks = 0
        self.outbox = Outbox(self._publish, lambda: self.now, pace, answered=answered)
        self.up, self.answers = True, lambda _: answered
        self.sent, self.got, self._pending = [], set(), []
        self._transmitters = transmitters

    @property
    def now(self):
        return self._ticks / 5

    def run(self, seconds):
        for _ in range(round(5 * seconds)):
            if self._ticks % 10 == 0:
                rssi = {f"{random.getrandbits(48):012x}": -60.0 for _ in range(self._transmitters)}
                frame = ScanFrame(t=self.now, rssi=rssi, seq=self._ticks // 10, age=0)
                self.outbox.send("topic", encode(frame), frame.t)
            self.outbox.pump()
            while self._pending:
                frame, on_done = self._pending.pop(0)
                if on_done:
                    on_done(None)
                if self.answers(frame):
                    self.got.add(frame.seq)
                    self.outbox.answer(frame.t)
                self.outbox.pump()
            self._ticks += 1

    def cut(self, seconds):
        self.up = False
        self.outbox.lose_worker()
        self.run(seconds)
        self.up = True
        self.sent.clear()
        self.outbox.connected()

    def _publish(self, _topic, payload, on_done):
        if self.up:
            self.sent.append((self.now, frame := decode(ScanFrame, payload)))
            self._pending.append((frame, on_done))
        return self.up


def test_an_hour_follows_the_live_scans_oldest_first_and_paced():
    link = Link(transmitters=60)
    link.run(10)
    link.cut(3600)
    link.run(200)

    backlog = [(at, frame) for at, frame in link.sent if frame.age]
    assert link.sent[0][1].age == 0
    assert [frame.seq for _, frame in backlog] == list(range(5, 1805))
    assert all(frame.age == pytest.approx(at - frame.t) for at, frame in link.sent)
    assert sum(at == backlog[0][0] for at, _ in backlog) == 100
    assert backlog[-1][0] - backlog[0][0] == pytest.approx(170, abs=1)
    assert max(later - at for (at, _), (later, _) in pairwise(backlog)) < 0.5
    assert link.outbox.frames.dropped == 0


def test_beyond_its_time_or_its_memory_the_oldest_give_way_and_are_counted(monkeypatch):
    link = Link()
    link.cut(7200)
    assert (link.outbox.frames.owed, link.outbox.frames.dropped) == (1951, 1649)
    monkeypatch.setattr(kept, "MAX_BYTES", 100 * kept.OVERHEAD_BYTES)
    link.cut(2)
    owed = link.outbox.frames.owed
    link.run(20)
    assert 50 < owed < 100
    assert link.got == set(range(min(link.got), 3611))
    assert link.outbox.frames.dropped + len(link.got) == 3611


def test_scans_that_a_running_worker_could_not_answer_are_sent_again():
    link = Link()
    link.run(10)
    link.answers = lambda _: False  # as while its store is down
    link.run(600)
    assert len(link.sent) == 305
    link.answers = lambda _: True
    link.run(40)
    assert link.got == set(range(325))


def test_an_overloaded_worker_is_not_buried_in_repeats():
    link, dice = Link(), random.Random(0)
    link.answers = lambda _: dice.random() < 0.3
    link.run(1200)
    assert len(link.sent) < 1.5 * 600


def test_a_frame_that_is_never_answered_is_given_up():
    link = Link()
    link.answers = lambda frame: frame.seq != 3
    link.run(300)
    assert (link.outbox.frames.owed, link.outbox.frames.dropped) == (0, 1)


@pytest.mark.parametrize(
    ("next_status", "again"),
    [
        (Status(online=True, t=140, interval=10), False),
        (Status(online=True, t=137, interval=10), True),  # it has connected anew
        (Status(online=True, t=140, interval=10, problem="cannot reach the store"), True),
        (Status(online=True, t=140, interval=10, problem="waiting for a model"), False),
        (Status(online=False), True),
        (None, True),
    ],
)
@pytest.mark.parametrize("pace", [AGENT_PACE, BRIDGE_PACE])
def test_a_receiver_sends_again_unless_heartbeats_are_unbroken(next_status, again, pace):
    link = Link(answered=False, pace=pace)
    watch = WorkerWatch(link.outbox)
    statuses = [Status(online=True, t=100 + 10 * turn, interval=10) for turn in range(7)]
    for status in (*statuses[:4], next_status, *statuses[5:]):
        watch.expire(link.now)
        if status:
            watch.note("worker", status, link.now)
        link.run(10)

    repeated = {frame.t for _, frame in link.sent if frame.age}
    assert repeated >= set(range(24, 40, 2)) if again else not repeated
    assert min(repeated, default=99) > 20
