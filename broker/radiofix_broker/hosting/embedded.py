"""The broker of `radiofix up` and `demo`: amqtt, for this machine only.

amqtt has no logins here and no MQTT 5. The subclass fixes where version 0.12 departs from
MQTT 3.1.1 in ways that would lose, leak or pile up messages. It overrides private methods,
so pyproject.toml caps its version. The light agent has no amqtt, and never imports this module.
"""

import asyncio
import contextlib
import logging
import socket
import sys
import threading
import time
from concurrent.futures import Future
from typing import Any, Self

import amqtt.broker
from amqtt.adapters import StreamReaderAdapter
from amqtt.errors import AMQTTError, MQTTError, NoDataError
from amqtt.mqtt.packet import MQTTFixedHeader
from amqtt.session import Session

from radiofix_broker.hosting.forwarding import Routes
from radiofix_broker.hosting.gate import Gate
from radiofix_broker.hosting.inlet import Inlet
from radiofix_broker.hosting.ports import LOOPBACK, listen
from radiofix_broker.hosting.shedding import REVIEW_SECONDS, OnShed, Shedder, ShedLog
from radiofix_broker.mqtt import Broker

log = logging.getLogger(__name__)

MAX_LOGIN_BYTES = 5 * 65_537  # the five longest fields that a login can hold
MAX_CLIENTS = 10_000
SPARE_FILES = 128  # for the clients that are being turned away
TICK_SECONDS = 0.05
STOP_SECONDS = 30.0  # for thousands of sessions to end
LOGINS_PER_TICK = 25  # amqtt takes milliseconds over each, which a crowd would take from scans
_VERSION_3_1_1 = b"\x00\x04MQTT\x04"
_UNSUPPORTED_VERSION, _UNAVAILABLE = b"\x20\x02\x00\x01", b"\x20\x02\x00\x03"
_SUBSCRIPTION_REFUSED = 0x80


class EmbeddedBroker:
    """Listens on loopback, on a thread, while in a `with` block. Port 0 takes any free port.

    Given a `worker`, it accepts scans only while a client with that user name subscribes to them.
    """

    def __init__(
        self, port: int = 0, *, worker: str | None = None, on_shed: OnShed | None = None
    ) -> None:
        self._socket = listen(LOOPBACK, port, "--mqtt-port")
        self.address = Broker(host=LOOPBACK, port=self._socket.getsockname()[1])
        self._gate = Gate(worker) if worker else None
        self._shedder = Shedder(on_shed or ShedLog())
        self._most_clients = _allow_clients()
        self._clients: dict[Any, asyncio.StreamWriter] = {}
        self._said_full = False
        self._stop: Future[None] = Future()
        self._thread = threading.Thread(
            target=lambda: asyncio.run(self._serve()), name="broker", daemon=True
        )

    def __enter__(self) -> Self:
        # These loggers report every connect and disconnect, some as errors with tracebacks.
        logging.getLogger("amqtt").setLevel(logging.CRITICAL)
        logging.getLogger("transitions").setLevel(logging.ERROR)
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set_result(None)
        self._thread.join()

    async def _serve(self) -> None:
        self._broker = _Broker(Routes(self._gate))
        await self._broker.start()
        self._logins = asyncio.Semaphore(LOGINS_PER_TICK)
        server = await asyncio.get_running_loop().create_server(
            self._protocol, sock=self._socket, backlog=1024
        )
        review_at = 0.0
        while not self._stop.done():
            due = time.monotonic() + TICK_SECONDS
            await asyncio.sleep(TICK_SECONDS)
            self._shedder.note_lag((now := time.monotonic()) - due)
            if now >= review_at:
                review_at = now + REVIEW_SECONDS
                self._shedder.review(now)
        server.close()
        for writer in self._clients.values():
            writer.transport.abort()
        if self._clients:
            await asyncio.wait(self._clients, timeout=STOP_SECONDS)
        await self._broker.shutdown()

    def _protocol(self) -> asyncio.StreamReaderProtocol:
        inlet = Inlet(self._broker.routes, self._shedder)
        return asyncio.StreamReaderProtocol(inlet, lambda _, link: self._serve_client(inlet, link))

    async def _serve_client(self, inlet: Inlet, writer: asyncio.StreamWriter) -> None:
        self._clients[asyncio.current_task()] = writer
        with contextlib.suppress(OSError, EOFError, AMQTTError, MQTTError, NoDataError):
            writer.get_extra_info("socket").setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            await self._log_in(inlet, writer)
        self._broker.routes.leave(inlet.outlet)
        await inlet.outlet.close()
        del self._clients[asyncio.current_task()]

    async def _log_in(self, inlet: Inlet, writer: asyncio.StreamWriter) -> None:
        """Refuse other versions first: amqtt would misread their logins and wait for ever."""
        header = await MQTTFixedHeader.from_stream(StreamReaderAdapter(inlet))
        if header is None or header.remaining_length > MAX_LOGIN_BYTES:
            return
        login = await inlet.readexactly(header.remaining_length)
        if not login.startswith(_VERSION_3_1_1):
            writer.write(_UNSUPPORTED_VERSION)
            return
        if not (self._gate and login.endswith(self._gate.username.encode())):
            if len(self._clients) > self._most_clients:
                self._turn_away(writer)
                return
            await self._logins.acquire()
            if inlet.abandoned or writer.is_closing():
                self._logins.release()
                return
            asyncio.get_running_loop().call_later(TICK_SECONDS, self._logins.release)
        replay = _Reader(bytes(header.to_bytes()) + login, inlet)
        await self._broker.external_connected(replay, inlet.outlet, "default")

    def _turn_away(self, writer: asyncio.StreamWriter) -> None:
        writer.write(_UNAVAILABLE)
        if not self._said_full:
            self._said_full = True
            log.warning(
                "the embedded broker turns away clients beyond %d: use Mosquitto, with"
                " `radiofix up --lan` or `--broker URL`",
                self._most_clients,
            )


def _allow_clients() -> int:
    """Raise this process's limit on open files, often 1,024, and say how many clients fit."""
    if sys.platform == "win32":
        return MAX_CLIENTS
    import resource

    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = MAX_CLIENTS + SPARE_FILES
    allowed = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
    if 0 <= soft < allowed:
        resource.setrlimit(resource.RLIMIT_NOFILE, (allowed, hard))
    return allowed - SPARE_FILES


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


class _Broker(amqtt.broker.Broker):
    """amqtt, with subscriptions and retained messages kept in `routes`."""

    def __init__(self, routes: Routes) -> None:
        plugins: dict[str, Any] = {"amqtt.plugins.authentication.AnonymousAuthPlugin": {}}
        super().__init__({"listeners": {"default": {"type": "external"}}, "plugins": plugins})
        self.routes = routes

    async def add_subscription(self, subscription: tuple[str, int], session: Session) -> int:
        """Refuse shared subscriptions, which amqtt would grant and never serve."""
        topic_filter, qos = subscription[0], min(subscription[1], 1)
        verdict = await super().add_subscription(subscription, session)
        self._subscriptions.clear()
        if verdict == _SUBSCRIPTION_REFUSED or topic_filter.startswith("$share/"):
            return _SUBSCRIPTION_REFUSED
        session.attributes["filters"][topic_filter] = qos
        self.routes.subscribe(session.attributes["outlet"], session.username, topic_filter, qos)
        return qos

    def _del_subscription(self, a_filter: str, session: Session) -> int:
        session.attributes["filters"].pop(a_filter, None)
        self.routes.unsubscribe(session.attributes["outlet"], a_filter)
        return 1

    async def _publish_retained_messages_for_subscription(
        self, subscription: tuple[str, int], session: Session
    ) -> None:
        self.routes.send_retained(
            session.attributes["outlet"], subscription[0], min(subscription[1], 1)
        )

    async def _broadcast_message(
        self,
        session: Session | None,  # noqa: ARG002
        topic: str | None,
        data: bytes | bytearray | None,
        force_qos: int | None = None,
    ) -> None:
        """Only last wills come this way."""
        self.routes.forward(topic or "", bytes(data or b""), force_qos or 0)

    async def retain_message(
        self,
        source_session: Session | None,  # noqa: ARG002
        topic_name: str | None,
        data: bytes | bytearray | None,
        qos: int | None = None,
    ) -> None:
        self.routes.retain(topic_name or "", bytes(data or b""), qos or 0)

    async def _delete_session(self, client_id: str) -> None:
        """End the link of a client whose id another has taken, which amqtt would leave open."""
        if (old := self._sessions.pop(client_id, None)) and (link := old[1].writer):
            await link.close()

    async def _client_message_loop(self, client_session: Session, handler: Any) -> None:  # noqa: ANN401
        """Resume a lasting session's subscriptions. Forget a clean one, as amqtt never would."""
        outlet = client_session.attributes["outlet"] = handler.writer
        for topic_filter, qos in client_session.attributes.setdefault("filters", {}).items():
            self.routes.subscribe(outlet, client_session.username, topic_filter, qos)
        await super()._client_message_loop(client_session, handler)
        name = client_session.client_id or ""
        if client_session.clean_session and self._sessions.get(name, (None, None))[1] is handler:
            del self._sessions[name]
