"""The embedded broker under more scans than it can carry."""

from collections import Counter

from radiofix_broker.hosting import shedding
from radiofix_broker.hosting.embedded import EmbeddedBroker
from radiofix_broker.hosting.shedding import Shedder
from radiofix_broker.mqtt import Message
from tests.support.mqtt import Probe
from tests.support.waiting import wait_until

DEVICES = [f"radiofix/default/scan/cart-{number}" for number in range(4000)]


def test_4000_devices_lose_only_scans_and_each_is_counted(monkeypatch, caplog):
    monkeypatch.setattr(shedding, "MAX_LAG_SECONDS", -1)  # as on a machine that cannot keep up
    precious = [f"radiofix/default/{channel}/cart" for channel in ("survey", "event", "state")]
    server, rounds = EmbeddedBroker(), 0
    with server, Probe(server.address, "#") as site, Probe(server.address) as crowd:
        while server.shedder.total < len(DEVICES):
            rounds += 1
            for topic in DEVICES + precious * 50:
                assert crowd.publish(Message(topic, b"x", 1))
            assert crowd.flush(60)
        wait_until(lambda: len(site.heard) + server.shedder.total == rounds * 4150)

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
    shedder, (noisy, quiet) = Shedder(), DEVICES[:2]
    flood = [*[noisy] * 1000, quiet]
    assert len(second(shedder, 0, flood, lag=1)) == 1001
    thinned = second(shedder, 1, flood, lag=1)
    assert (len(thinned), quiet in thinned) == (21, True)
    for start in range(2, 20):
        last = second(shedder, start, flood, lag=0)
    assert len(last) == 1001


def test_a_pause_with_few_scans_sheds_none():
    shedder = Shedder()
    for start in range(5):
        assert len(second(shedder, start, DEVICES[:1] * 100, lag=5)) == 100
