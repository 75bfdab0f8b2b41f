"""Serving the dashboard."""

import asyncio
import contextlib
import logging
import socket
import threading
from collections.abc import Iterator

import uvicorn
from threadpoolctl import threadpool_limits

from radiofix_broker import Broker
from radiofix_dashboard.app import create_app
from radiofix_dashboard.dashboard import Dashboard, Host
from radiofix_dashboard.users import Users
from radiofix_schemas.errors import RadiofixError
from radiofix_store import Store

log = logging.getLogger(__name__)

MAX_CONNECTIONS = 500
SHUTDOWN_SECONDS = 1  # a stalled browser is not waited for


def run(
    broker: Broker,
    store: Store,
    listener: socket.socket,
    host: Host,
    stop: threading.Event,
) -> None:
    """Serve one site on a bound socket until `stop` is set. It installs no signal handlers."""
    access = host.access
    access.check(listener.getsockname()[0])
    if access.public and not (access.provider or Users(store).all()):
        log.warning("nobody can log in yet: run `radiofix user add NAME --role editor`")
    # Connections inherit it. With Nagle's algorithm, a body waits 40 ms for its header's ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    dashboard = Dashboard(broker, store, host, stop)
    config = uvicorn.Config(
        create_app(dashboard),
        log_config=None,
        access_log=False,
        lifespan="off",
        ws="none",
        proxy_headers=access.public and not access.cert_file,
        server_header=False,
        limit_concurrency=MAX_CONNECTIONS,
        ssl_certfile=access.cert_file,
        ssl_keyfile=access.key_file,
    )
    try:
        config.load()
    except OSError as error:
        raise RadiofixError(
            f"cannot use --cert-file {access.cert_file} with --key-file {access.key_file}:"
            f" {error.strerror}"
        ) from error
    with dashboard.feed.running(), threadpool_limits(1):  # as in a worker: idle threads spin
        _Server(config, stop).run([listener])
        dashboard.jobs.cancel_all()


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, stop: threading.Event) -> None:
        super().__init__(config)
        self._stop = stop

    @contextlib.contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield

    async def on_tick(self, counter: int) -> bool:
        return await super().on_tick(counter) or self._stop.is_set()

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        # uvicorn's own time-out cancels requests, with a traceback for each.
        asyncio.get_running_loop().call_later(SHUTDOWN_SECONDS, self._hang_up)
        await super().shutdown(sockets)

    def _hang_up(self) -> None:
        for connection in list(self.server_state.connections):
            connection.transport.abort()
