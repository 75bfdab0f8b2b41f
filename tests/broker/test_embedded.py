import contextlib
import socket

import httpx
import paho.mqtt.client as paho
import psutil
import pytest

from radiofix_broker.hosting.embedded import EmbeddedBroker
from radiofix_broker.hosting.embedded_process import EmbeddedProcess
from radiofix_broker.mqtt import Broker, Connection, Message
from radiofix_schemas.errors import RadiofixError
from tests.support.mqtt import Probe
from tests.support.waiting import wait_until

LOGIN = b"\x10\x0d\x00\x04MQTT\x04\x02\x00\x00\x00\x01a"


def listener(server, topic_filter, heard):
    connection = Connection(Broker.from_url(server.url), on_message=heard.append)
    connection.subscribe(topic_filter, 1)
    return connection


def bare_client(server):
    link = socket.create_connection(("127.0.0.1", server.port), timeout=30)
    link.sendall(LOGIN)
    assert link.recv(4) == b"\x20\x02\x00\x00"
    return link


def plain_client(server, **options):
    client = paho.Client(paho.CallbackAPIVersion.VERSION2, **options)
    answers = []
    client.on_connect = lambda _c, _u, _f, answer, _p: answers.append(answer)
    client.on_subscribe = lambda _c, _u, _m, granted, _p: answers.extend(granted)
    client.username_pw_set("someone", "secret")
    client.will_set("gone", "yes")
    client.connect("127.0.0.1", server.port)
    wait_until(lambda: client.loop(0.05) is not None and answers)
    return client, answers


def test_a_port_in_use_names_the_option(embedded):
    with pytest.raises(RadiofixError, match=f"port {embedded.port} is already in use.*--mqtt-port"):
        EmbeddedBroker(embedded.port)


def test_a_burst_just_before_leaving_arrives_whole_and_in_order(embedded):
    heard = []
    with listener(embedded, "t", heard), bare_client(embedded) as link:
        link.sendall(b"".join(b"\x30\x04\x00\x01t" + bytes([n]) for n in range(250)) + b"\xe0\x00")
        link.close()
        wait_until(lambda: len(heard) == 250)
    assert [message.payload[0] for message in heard] == list(range(250))


def test_a_newcomer_gets_no_retained_message_of_another_clients_filter(embedded):
    first, second = [], []
    with listener(embedded, "private/#", first) as connection:
        connection.publish(Message("private/where", b"kitchen", 1, retain=True))
        wait_until(lambda: first)
        with listener(embedded, "public", second):
            connection.publish(Message("public", b"hello", 1))
            wait_until(lambda: any(message.topic == "public" for message in second))
    assert [message.topic for message in second] == ["public"]


def test_mqtt_5_is_refused_instead_of_left_waiting(embedded):
    _, answers = plain_client(embedded, protocol=paho.MQTTv5)
    assert answers == ["Unsupported protocol version"]


def test_a_shared_subscription_is_refused_instead_of_left_silent(embedded):
    client, answers = plain_client(embedded)
    client.subscribe("$share/group/t")
    wait_until(lambda: client.loop(0.05) is not None and len(answers) == 2)
    client.disconnect()
    assert answers[1].is_failure


def test_a_stalled_client_is_cut_off_and_others_go_on(embedded):
    heard = []
    with bare_client(embedded) as stalled, listener(embedded, "t", heard) as connection:
        stalled.sendall(b"\x82\x06\x00\x01\x00\x01t\x00")
        assert stalled.recv(5) == b"\x90\x03\x00\x01\x00"
        for count in range(1, 301):
            connection.publish(Message("t", bytes(100_000), 1))
            connection.flush()
            if count % 50 == 0:
                wait_until(lambda count=count: len(heard) == count)
        unread = sum(map(len, iter(lambda: stalled.recv(1 << 20), b"")))
    assert unread < 300 * 100_000


def test_it_stops_with_clients_connected_and_starts_again_on_its_port(embedded):
    with bare_client(embedded) as link:
        embedded.stop()
        assert link.recv(1) == b""
    embedded.start()
    bare_client(embedded).close()


def test_a_scan_is_accepted_only_while_its_own_worker_subscribes():
    server, got, fates = EmbeddedProcess(), [], []
    scan = "radiofix/default/scan/cart"
    with server, Probe(server.address, scan) as cart, Probe(server.address) as other:
        for turn in (b"starting", b"stopping"):
            cart.publish(Message(scan, turn, 1), fates.append)
            other.send("radiofix/default/state/cart", "others are served")
            assert not cart.flush(0.3)
            worker = Connection(server.worker, on_message=got.append)
            worker.subscribe("radiofix/default/scan/+", 1, share="workers")
            with worker:
                wait_until(lambda turn=turn: got and got[-1].payload == turn)
                assert cart.flush(60)
                worker.unsubscribe_all()
                assert worker.flush(60)
    assert (fates, len(got)) == ([None, None], 2)


def test_the_process_is_started_again_if_it_dies_and_ends_with_up(tmp_path, start_radiofix):
    up = start_radiofix("up", "--data-dir", tmp_path, "--mqtt-port", 0, "--http-port", 0)
    assert httpx.get(up.wait_for(r"Dashboard +(\S+)")[1], timeout=60).is_success
    (first,) = psutil.Process(up.pid).children()
    first.kill()
    up.wait_for("(?s)is started again.*connected to")
    (second,) = psutil.Process(up.pid).children()
    up.kill()
    with contextlib.suppress(psutil.NoSuchProcess):
        wait_until(lambda: second.status() == psutil.STATUS_ZOMBIE)


def test_qos_2_is_completed_and_a_lasting_session_keeps_its_subscriptions(embedded):
    options, heard = {"client_id": "keeper", "clean_session": False}, []
    first, answers = plain_client(embedded, **options)
    first.subscribe("t", 2)
    wait_until(lambda: first.loop(0.05) is not None and len(answers) == 2)
    first.disconnect()
    second, _ = plain_client(embedded, **options)
    second.on_message = lambda _c, _u, message: heard.append(message.payload)
    sent = second.publish("t", b"once", 2)
    wait_until(lambda: second.loop(0.05) is not None and sent.is_published() and heard)
    second.disconnect()
    assert heard == [b"once"]


def test_a_client_whose_id_is_taken_is_cut_off(embedded):
    with bare_client(embedded) as old, bare_client(embedded) as new:
        assert old.recv(1) == b""
        new.sendall(b"\xc0\x00")
        assert new.recv(2) == b"\xd0\x00"


@pytest.mark.parametrize(
    "packet", [b"\x30\x03\x00\x01#", b"\x30\x03\x00\x01\xff", b"\x30\x00", b"\x30\xff\xff\xff\x7f"]
)
def test_a_malformed_or_huge_packet_ends_only_that_link(embedded, packet):
    with Probe(embedded.url, "t") as other, bare_client(embedded) as link:
        link.sendall(packet)
        assert link.recv(1) == b""
        assert other.send("t", "still here") is None


def test_clients_beyond_its_limit_are_turned_away_with_advice(monkeypatch, caplog):
    monkeypatch.setattr("radiofix_broker.hosting.embedded.MAX_CLIENTS", 1)
    with (
        EmbeddedBroker() as server,
        Probe(server.address),
        pytest.raises(RadiofixError, match="turned the connection down"),
    ):
        Probe(server.address).start()
    assert "turns away clients beyond 1: use Mosquitto" in caplog.text
