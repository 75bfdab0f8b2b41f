"""Waiting for sockets, with poll() and as on Windows."""

import select
import socket

import pytest

from radiofix_broker.mqtt.sockets import readable


@pytest.mark.parametrize("has_poll", [True, False])
def test_only_a_socket_with_data_or_a_closed_end_is_readable(has_poll, monkeypatch):
    if not has_poll:
        monkeypatch.delattr(select, "poll")
    near, far = socket.socketpair()
    with near, far:
        assert readable([near, far], -1) == []
        assert readable([near, far], 3_600, or_writable=near) == []
        far.send(b"!")
        assert readable([near, far], 3_600, or_writable=far) == [near]
        near.recv(1)
        far.shutdown(socket.SHUT_WR)
        assert readable([near], 3_600) == [near]
