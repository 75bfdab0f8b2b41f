import json
from collections import Counter

import msgpack
import pytest

from radiofix_schemas.topics import Topic
from radiofix_worker.ingest import fair_queue
from radiofix_worker.ingest.fair_queue import Arrival, FairQueue


@pytest.fixture(autouse=True)
def _crowded(monkeypatch):
    monkeypatch.setattr(fair_queue, "FEW_FRAMES", 0)


def filled(*frames):
    drops = Counter()
    box = FairQueue(lambda _: 1.5, lambda _site, reason, _cause: drops.update([reason]))
    for name, received, payload in frames:
        box.put(Arrival(Topic("default", "scan", name), payload, 0, received))
    return box, drops


def test_a_noisy_device_holds_up_nobody():
    box, drops = filled(*[("noisy", 0, b"")] * 15_000, ("quiet", 0, b""))
    names = Counter(arrival.source.name for arrival in box.take(256, 0))
    assert names == {"noisy": fair_queue.MAX_PER_BATCH, "quiet": 1}
    assert drops["rate"] >= 15_000 - fair_queue.MAX_BURST
    assert names.total() + len(box) + drops.total() == 15_001


def test_what_has_waited_too_long_gives_way():
    box, drops = filled(("a", 0, b""), ("a", 1, b""), ("a", 2, b""), ("b", 0, b""))
    assert [arrival.received for arrival in box.take(256, 2)] == [1, 2]
    assert drops == {"overload": 2}


@pytest.mark.parametrize("pack", [msgpack.packb, lambda fields: json.dumps(fields).encode()])
def test_a_backlog_is_handed_over_as_overdue(pack):
    frames = [("a", 0.001 * t, pack({"v": 1, "t": t})) for t in range(100)]
    box, drops = filled(*frames, ("a", 2, pack({"v": 1, "t": 101})))
    assert [arrival.overdue for arrival in box.take(256, 2)] == [True] * 100 + [False]
    assert not drops


def test_live_frames_that_pile_up_are_no_backlog():
    box, drops = filled(*[("a", t / 10, msgpack.packb({"v": 1, "t": t / 10})) for t in range(100)])
    assert not any(arrival.overdue for arrival in box.take(256, 10.05))
    assert drops == {"overload": 86}


def test_a_flood_of_large_frames_pays_for_its_own_room():
    large = bytes(1 << 17)
    box, drops = filled(("quiet", 0, b""), *[("flood", 0, large)] * 1000)
    assert len(box) * len(large) <= fair_queue.MAX_BYTES + len(large)
    assert len(box) + drops["overload"] == 1001
    assert box.take(1, 0)[0].source.name == "quiet"
