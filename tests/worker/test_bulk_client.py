"""The worker's client overrides paho's private methods, so it is held to stock paho's results."""

import random

import pytest
from paho.mqtt import publish, subscribe
from paho.mqtt.client import MQTTv5

from radiofix_broker.mqtt import Broker, Connection, Message
from radiofix_broker.mqtt.client import Client
from radiofix_broker.mqtt.session import UNHEARD
from radiofix_worker.ingest.bulk_client import BulkClient
from tests.support.waiting import wait_until

# Around each change in the length of MQTT's size field, and beyond one read of the socket.
SIZES = [0, 1, 100, 127, 128, 16_383, 16_384, 65_536, 200_000]


def messages():
    rng = random.Random(0)
    sizes = SIZES + [rng.randrange(300) for _ in range(300)]
    return [
        Message(f"t/ä{n}", rng.randbytes(size), n % 2, expiry=60 if n % 3 == 0 else None)
        for n, size in enumerate(sizes)
    ]


def subscribed(address, client, got):
    connection = Connection(address, on_message=got.append, client=client)
    connection.subscribe("t/#", 1)
    return connection


@pytest.mark.parametrize("sender", [Client, BulkClient])
def test_it_sends_and_receives_what_stock_paho_does(broker, sender):
    address, sent, outcomes = Broker.from_url(broker.url), messages(), []
    stock, bulk = [], []
    with subscribed(address, Client, stock), subscribed(address, BulkClient, bulk):
        with Connection(address, client=sender) as connection:
            assert all(connection.publish(message, outcomes.append) for message in sent)
            assert connection.flush(60)
        wait_until(lambda: len(stock) == len(bulk) == len(sent), lambda: (len(stock), len(bulk)))
    assert sorted(bulk) == sorted(stock)
    assert sorted(message[:2] for message in bulk) == sorted(message[:2] for message in sent)
    assert outcomes == [None] * sum(message.qos for message in sent)


def test_it_reads_retained_messages_and_those_sent_at_qos_2_as_stock_paho_does(broker):
    address, stock, bulk = Broker.from_url(broker.url), [], []
    where = {"hostname": address.host, "port": address.port}
    publish.single("t/kept", b"old", 1, retain=True, **where)
    with subscribed(address, Client, stock), subscribed(address, BulkClient, bulk):
        wait_until(lambda: stock and bulk)
        publish.single("t/exact", b"new", 2, **where)
        wait_until(lambda: stock[-1].payload == bulk[-1].payload == b"new")
    assert (
        bulk == stock == [Message("t/kept", b"old", 1, retain=True), Message("t/exact", b"new", 1)]
    )


@pytest.mark.parametrize("sender", [Client, BulkClient])
def test_it_reports_the_reason_in_an_acknowledgement(mosquitto, sender):
    outcomes = []
    with subscribed(Broker.from_url(mosquitto.url), sender, []) as connection:
        for topic in ("t/heard", "unheard"):
            connection.publish(Message(topic, b"x", 1, needs_reader=True), outcomes.append)
        assert connection.flush(60)
    assert outcomes == [None, UNHEARD]


@pytest.mark.parametrize("sender", [Client, BulkClient])
def test_it_retains_a_message_until_it_expires(mosquitto, sender):
    address = Broker.from_url(mosquitto.url)
    with Connection(address, client=sender) as connection:
        connection.publish(Message("t/kept", b"x", 1, retain=True, expiry=600))
        assert connection.flush(60)
    kept = subscribe.simple("t/kept", hostname=address.host, port=address.port, protocol=MQTTv5)
    assert kept.retain
    assert 0 < kept.properties.MessageExpiryInterval <= 600
