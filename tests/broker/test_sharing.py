"""Two workers, on MQTT 5 brokers that lack shared subscriptions in each way that one can."""

import pytest

from radiofix_broker.mqtt import Broker, Connection, Message
from radiofix_store import open_store
from tests.support.fixtures import Stack
from tests.support.live import Client, RunningWorker, office_model
from tests.support.mqtt import Probe
from tests.support.proxy import Proxy
from tests.support.waiting import wait_until

SCANS = "radiofix/default/scan/+"


def packets(data):
    while data:
        start = 2 if data[1] < 128 else 3
        end = start + data[1] % 128 + (128 * data[2] if start == 3 else 0)
        yield data[:end]
        data = data[end:]


class Silent(Proxy):
    """Takes `$share` for an ordinary topic."""

    def alter(self, data, *, to_server):
        return data.replace(b"$share/", b"_share/")


class SaysSoAtLogin(Silent):
    def alter(self, data, *, to_server):
        assert b"$share/" not in data
        if not to_server and data[0] == 0x20:
            return bytes([0x20, data[1] + 2, *data[2:4], data[4] + 2, 0x2A, 0]) + data[5:]
        return data


class HangsUp(Proxy):
    def alter(self, data, *, to_server):
        if b"$share/" in data:
            raise OSError
        return data


def refusing(text, code):
    """A broker that answers so to each request for a filter with this text."""

    class Refusing(Proxy):
        def __init__(self, url):
            super().__init__(url)
            self._refused = set()

        def alter(self, data, *, to_server):
            if to_server and data[0] == 0x10:
                self._refused.clear()
            return b"".join(map(self._packet, packets(data)))

        def _packet(self, packet):
            if packet[0] == 0x82 and text in packet:
                self._refused.add(packet[2:4] if packet[1] < 128 else packet[3:5])
                return packet.replace(text, b"_" * len(text))
            if packet[0] == 0x90 and packet[2:4] in self._refused:
                return packet[:5] + bytes([code]) + packet[6:]
            return packet

    return Refusing


@pytest.mark.parametrize(
    ("kind", "cause"),
    [
        (Silent, "delivers nothing on a shared subscription"),
        (SaysSoAtLogin, "has no shared subscriptions"),
        (refusing(b"$share", 0x9E), "(Shared subscription not supported)"),
        (refusing(b"$share", 0x87), "(Not authorized)"),
        (HangsUp, "hangs up on a shared subscription"),
    ],
)
def test_scans_are_answered_and_the_cause_is_logged(mosquitto, tmp_path, caplog, kind, cause):
    url = f"sqlite:///{tmp_path / 'store.db'}"
    with open_store(url) as store:
        store.models.push(office_model())
    with (
        kind(mosquitto.url) as first,
        kind(mosquitto.url) as second,
        RunningWorker(Stack(first.url, url)) as one,
        RunningWorker(Stack(second.url, url)) as two,
        Client(mosquitto.url) as client,
    ):
        assert all(client.ask(f"cart-{number}")["x"] is not None for number in range(10))
        assert (one.problem, two.problem) == (None, None)
    assert caplog.text.count(cause) == 2


def test_a_subscription_refused_in_both_forms_is_the_connections_problem(mosquitto):
    with refusing(b"scan", 0x87)(mosquitto.url) as link, Probe(mosquitto.url, "said") as site:
        connection = Connection(Broker.from_url(link.url))
        connection.subscribe(SCANS, 1, share="workers")
        with connection:
            assert f"refused to subscribe to {SCANS}: Not authorized" in str(connection.problem)
            assert connection.publish(Message("said", b"why"))
            wait_until(lambda: site.heard)


def test_a_broker_that_shares_is_left_to_and_the_trial_is_not_seen(mosquitto, caplog):
    got = []
    one, two = (Connection(Broker.from_url(mosquitto.url), on_message=got.append) for _ in "12")
    for connection in (one, two):
        connection.subscribe(SCANS, 1, share="workers")
    with one, two, Probe(mosquitto.url) as cart:
        for number in range(10):
            cart.send("radiofix/default/scan/cart", str(number))
        wait_until(lambda: len(got) >= 10)
    assert sorted(int(message.payload) for message in got) == list(range(10))
    assert not caplog.text
