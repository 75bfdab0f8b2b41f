"""The worker's client overrides paho's private methods, so it is held to stock paho's results."""

import random

import pytest
from paho.mqtt import publish

from radiofix_broker.mqtt import Broker, Connection, Message
from radiofix_broker.mqtt.client import Client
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
