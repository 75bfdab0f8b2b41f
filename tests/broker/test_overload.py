"""The embedded broker under more scans than it can carry."""

from collections import Counter

from radiofix_broker.hosting import shedding
from radiofix_broker.hosting.embedded import EmbeddedBroker
from radiofix_broker.hosting.shedding import Shedder, ShedLog
from radiofix_broker.mqtt import Message
from tests.support.mqtt import Probe
from tests.support.waiting import wait_until

DEVICES = [f"radiofix/default/scan/cart-{number}" for number in range(4000)]


def test_4000_devices_lose_only_scans_and_each_is_counted(monkeypatch, caplog):
    monkeypatch.setattr(shedding, "MAX_LAG_SECONDS", -1)  # as on a machine that cannot keep up
    monkeypatch.setattr(shedding, "PATIENCE_SECONDS", 0)
    precious = [f"radiofix/default/{channel}/cart" for channel in ("survey", "event", "state")]
    shed = ShedLog()
    server, rounds = EmbeddedBroker(on_shed=shed), 0
    with server, Probe(server.address, "#") as site, Probe(server.address) as crowd:
        # On a busy machine shedding begins in the first round, and some must wait their turn.
        while shed.total < len(DEVICES) or not {one.topic for one in site.heard[:]} >= {*DEVICES}:
            rounds += 1
            for topic in DEVICES + precious * 50:
                assert crowd.publish(Message(topic, b"x", 1))
            assert crowd.flush(60)
        wait_until(lambda: len(site.heard) + shed.total == rounds * 4150)

    counts = Counter(message.topic for message in site.heard)
    assert [counts[topic] for topic in precious] == [50 * rounds] * 3
    assert counts.keys() >= set(DEVICES)
    assert "use Mosquitto, with `radiofix up --lan` or `--broker URL`" in caplog.text


def second(shedder, start, topics, lag):
    """Those of a second's messages that are admitted."""
    admitted = [t for n, t in enumerate(topics) if shedder.admits(t, start + n / len(topics))]
    shedder.note_lag(lag)
    shedder.review(start + 1)
    return admitted


def test_a_flood_loses_its_own_scans_until_the_lag_ends():
    shedder, (noisy, quiet) = Shedder(ShedLog()), DEVICES[:2]
    flood = [*[noisy] * 1000, quiet]
    lagging = [second(shedder, start, flood, lag=1) for start in range(20)]
    eased = [second(shedder, start, flood, lag=0) for start in range(20, 100)]
    assert all(quiet in admitted for admitted in lagging + eased)
    assert len(lagging[4]) == len(eased[-1]) == 1001
    assert len(lagging[-1]) <= shedding.LOWEST_RATE


def test_slow_answers_shed_scans_too_and_devices_take_turns():
    shedder, located = Shedder(ShedLog()), Counter()
    for start in range(100):
        admitted = second(shedder, start, DEVICES[start % 2 :: 2], lag=0)
        for topic in admitted[:10]:
            assert shedder.admits(topic.replace("scan", "location"), start + 2)
        located.update(admitted if start > 20 else ())
    assert len(admitted) < 2 * shedding.LOWEST_RATE
    assert located.keys() == set(DEVICES)


def test_a_long_lag_with_few_scans_sheds_none():
    shedder = Shedder(ShedLog())
    for start in range(20):
        assert len(second(shedder, start, DEVICES[:1] * 100, lag=5)) == 100
