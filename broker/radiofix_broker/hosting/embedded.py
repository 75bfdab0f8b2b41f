"""The broker of `radiofix up` and `demo`: amqtt on a thread, for this machine only.

amqtt has no logins here and no MQTT 5. The subclasses fix where version 0.12 departs from
MQTT 3.1.1 in ways that would lose, leak or pile up messages. They override private methods,
so pyproject.toml caps its version. The light agent has no amqtt, and never imports this module.
"""

import asyncio
import contextlib
import logging
import socket
import threading
from concurrent.futures import Future
from typing import Any, Self

import amqtt.broker
from amqtt.adapters import StreamReaderAdapter, StreamWriterAdapter
from amqtt.errors import AMQTTError, MQTTError, NoDataError
from amqtt.mqtt.packet import MQTTFixedHeader
from amqtt.session import Session

from radiofix_broker.hosting.ports import LOOPBACK, listen
from radiofix_broker.mqtt import Broker

MAX_UNREAD_BYTES = 16 * 1024 * 1024  # a client this far behind has stalled, and is cut off
MAX_LOGIN_BYTES = 5 * 65_537  # the five longest fields that a login can hold
_VERSION_3_1_1 = b"\x00\x04MQTT\x04"
_UNSUPPORTED_VERSION = b"\x20\x02\x00\x01"
_SUBSCRIPTION_REFUSED = 0x80


class EmbeddedBroker:
    """Listens on loopback while in a `with` block. Port 0 takes any free port."""

    def __init__(self, port: int = 0) -> None:
        self._socket = listen(LOOPBACK, port, "--mqtt-port")
        self.address = Broker(host=LOOPBACK, port=self._socket.getsockname()[1])
        self._stop: Future[None] = Future()
        self._thread = threading.Thread(
            target=lambda: asyncio.run(_serve(self._socket, self._stop)), name="broker", daemon=True
        )

    def __enter__(self) -> Self:
        # Both narrate each client's coming and going, some of it as errors with tracebacks.
        logging.getLogger("amqtt").setLevel(logging.CRITICAL)
        logging.getLogger("transitions").setLevel(logging.ERROR)
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set_result(None)
        self._thread.join()


async def _serve(listener: socket.socket, stop: Future[None]) -> None:
    broker = _Broker(
        {
            "listeners": {"default": {"type": "external"}},
            "plugins": {"amqtt.plugins.authentication.AnonymousAuthPlugin": {}},
        }
    )
    clients: dict[Any, asyncio.StreamWriter] = {}

    async def serve_client(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        clients[asyncio.current_task()] = writer
        writer.get_extra_info("socket").setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with contextlib.suppress(OSError, EOFError, AMQTTError, MQTTError, NoDataError):
            await broker.serve(reader, writer)
        writer.close()
        del clients[asyncio.current_task()]

    await broker.start()
    server = await asyncio.start_server(serve_client, sock=listener, backlog=1024)
    await asyncio.wrap_future(stop)
    server.close()
    for writer in clients.values():
        writer.transport.abort()
    if clients:
        await asyncio.wait(clients, timeout=2)
    await broker.shutdown()


class _Reader(StreamReaderAdapter):
    """Gives back the login that was read ahead, and then the stream."""

    def __init__(self, login: bytes, reader: asyncio.StreamReader) -> None:
        super().__init__(reader)
        self._login = login

    async def read(self, n: int = -1) -> bytes:
        if self._login:
            taken, self._login = self._login[:n], self._login[n:]
            return taken
        if self._reader.at_eof():
            await asyncio.sleep(0)  # at the end, amqtt cancels packets that it has yet to handle
        return await super().read(n)


class _Writer(StreamWriterAdapter):
    """Never waits for a client, as amqtt would then keep every later message in memory."""

    async def drain(self) -> None:
        if self._writer.transport.get_write_buffer_size() > MAX_UNREAD_BYTES:
            self._writer.transport.abort()

    def write(self, data: bytes) -> None:
        if not self._writer.is_closing():
            self._writer.write(data)

    async def close(self) -> None:
        self._writer.close()


class _Broker(amqtt.broker.Broker):
    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        """Refuse other versions first: amqtt would misread their logins and wait for ever."""
        header = await MQTTFixedHeader.from_stream(StreamReaderAdapter(reader))
        if header is None or header.remaining_length > MAX_LOGIN_BYTES:
            return
        login = await reader.readexactly(header.remaining_length)
        if login.startswith(_VERSION_3_1_1):
            replay = _Reader(bytes(header.to_bytes()) + login, reader)
            await self.external_connected(replay, _Writer(writer), "default")
        else:
            writer.write(_UNSUPPORTED_VERSION)

    async def add_subscription(self, subscription: tuple[str, int], session: Session) -> int:
        """Refuse shared subscriptions, which amqtt would grant and never serve."""
        if subscription[0].startswith("$share/"):
            return _SUBSCRIPTION_REFUSED
        return await super().add_subscription(subscription, session)

    async def _publish_retained_messages_for_subscription(
        self, subscription: tuple[str, int], session: Session
    ) -> None:
        """Leave out other clients' filters, which amqtt applies to each newcomer."""
        if any(holder is session for holder, _ in self.subscriptions.get(subscription[0], ())):
            await super()._publish_retained_messages_for_subscription(subscription, session)

    async def _client_message_loop(self, client_session: Session, handler: Any) -> None:  # noqa: ANN401
        """Pass on all that a client sent before it left; amqtt would drop what is queued."""
        left = handler.wait_disconnect

        async def left_and_passed_on() -> object:
            disconnect = await left()
            while not client_session.delivered_message_queue.empty():  # noqa: ASYNC110
                await asyncio.sleep(0.01)
            await asyncio.sleep(0.01)  # so that its last will follows its last message
            return disconnect

        handler.wait_disconnect = left_and_passed_on
        await super()._client_message_loop(client_session, handler)
        if client_session.transitions.is_connected():  # it broke the protocol
            await self._stop_handler(handler)
            client_session.transitions.disconnect()
