import time

import pytest

from radiofix_broker.mqtt import Broker, BrokerError, Connection, Message, RefusedError
from tests.support import servers
from tests.support.waiting import wait_until


def test_a_burst_at_qos_1_is_confirmed_and_delivered_in_order(broker):
    got, fates = [], []
    connection = Connection(Broker.from_url(broker.url), on_message=got.append)
    connection.subscribe("a/+", 1, share="group")
    with connection:
        for number in range(300):
            assert connection.publish(Message("a/b", b"%d" % number, 1), fates.append)
        assert connection.flush(60)
        wait_until(lambda: len(got) == 300)
    assert fates == [None] * 300
    assert [int(message.payload) for message in got] == list(range(300))


def test_it_subscribes_again_after_a_restart_and_keeps_nothing_meanwhile(broker):
    got = []
    connection = Connection(Broker.from_url(broker.url), on_message=got.append)
    connection.subscribe("a")
    with connection:
        broker.kill()
        wait_until(lambda: not connection.connected)
        assert not connection.publish(Message("a", b"lost", 1))
        broker.start()
        wait_until(lambda: connection.publish(Message("a", b"found")))
        wait_until(lambda: got)
    assert [message.payload for message in got] == [b"found"]


def test_a_callback_that_raises_costs_no_other_message(mosquitto):
    got = []
    connection = Connection(
        Broker.from_url(mosquitto.url), on_message=lambda message: got.append(int(message.payload))
    )
    connection.subscribe("a")
    with connection:
        connection.publish(Message("a", b"junk"))
        connection.publish(Message("a", b"7"))
        wait_until(lambda: got == [7])


def test_a_refused_login_says_so_without_the_password():
    with servers.Mosquitto(logins={"cart": "right"}) as server:
        broker = Broker.from_url(server.url, "cart", password="hunter2")
        with pytest.raises(RefusedError, match="refused the login 'cart'") as refusal:
            Connection(broker).start(wait=True)
    assert "hunter2" not in f"{refusal.value}{broker}{broker!r}"


def test_a_broker_that_is_not_there_is_an_error_unless_one_is_patient():
    broker = Broker.from_url(f"mqtt://127.0.0.1:{servers.free_port()}")
    with pytest.raises(BrokerError, match="cannot reach the broker"):
        Connection(broker).start()
    with Connection(broker).start(wait=True) as connection:
        assert not connection.connected


@pytest.mark.parametrize("url", ["localhost", "http://a", "mqtt://", "mqtt://a:port"])
def test_a_wrong_url_shows_the_right_form(url):
    with pytest.raises(BrokerError, match="mqtt://HOST"):
        Broker.from_url(url)


def test_it_can_be_told_to_retry_quickly(monkeypatch):
    pauses = []
    waiting = "radiofix_broker.mqtt.connection.readable"
    monkeypatch.setattr(waiting, lambda _, seconds: pauses.append(seconds) or [])
    broker = Broker.from_url(f"mqtt://127.0.0.1:{servers.free_port()}")
    connection = Connection(broker, longest_retry=0.01)
    for _ in range(20):
        time.sleep(0.01)
        connection.poll(60)
    connection.close()
    assert max(pauses) <= 0
