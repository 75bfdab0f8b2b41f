"""`/metrics`, `/healthz` and `/readyz` over HTTP."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from http.server import ThreadingHTTPServer
from typing import Protocol

from prometheus_client.exposition import MetricsHandler

from radiofix_schemas.errors import RadiofixError
from radiofix_worker.observability.metrics import Metrics


class Probed(Protocol):
    """What the probes ask of a worker."""

    metrics: Metrics

    @property
    def alive(self) -> bool: ...
    @property
    def problem(self) -> str | None: ...


@contextmanager
def serving(worker: Probed, host: str, port: int) -> Iterator[None]:
    """Answer probes in the background. Nothing here names a device or a place."""

    class Handler(MetricsHandler):
        registry = worker.metrics.registry
        timeout = 10

        def do_GET(self) -> None:  # noqa: N802
            path = self.path.partition("?")[0]
            if path == "/metrics":
                super().do_GET()
            elif path == "/healthz":
                self._verdict(None if worker.alive else "the loop is stuck")
            elif path == "/readyz":
                self._verdict(worker.problem)
            else:
                self.send_error(HTTPStatus.NOT_FOUND, "try /metrics, /healthz or /readyz")

        def _verdict(self, problem: str | None) -> None:
            self.send_response(HTTPStatus.SERVICE_UNAVAILABLE if problem else HTTPStatus.OK)
            self.send_header("Content-Type", "text/plain; charset=utf-8")
            self.end_headers()
            self.wfile.write(f"{problem or 'ok'}\n".encode())

    try:
        server = ThreadingHTTPServer((host, port), Handler)
    except OSError as error:
        raise RadiofixError(
            f"cannot listen on {host}:{port} ({error.strerror}); choose another --metrics-port"
        ) from error
    threading.Thread(target=server.serve_forever, name="probes", daemon=True).start()
    try:
        yield
    finally:
        server.shutdown()
        server.server_close()
