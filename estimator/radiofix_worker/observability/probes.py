"""`/metrics`, `/healthz` and `/readyz` over HTTP."""

import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from http import HTTPStatus
from http.server import ThreadingHTTPServer

from prometheus_client import CollectorRegistry, MetricsHandler

from radiofix_schemas.errors import RadiofixError


@contextmanager
def serving(
    metrics: CollectorRegistry, probes: Mapping[str, Callable[[], str | None]], host: str, port: int
) -> Iterator[None]:
    """Serve /metrics, and each probe: 200, or 503 with its problem. No device name is exposed."""

    class Handler(MetricsHandler):
        registry = metrics
        timeout = 10

        def do_GET(self) -> None:  # noqa: N802
            path = self.path.partition("?")[0]
            if path == "/metrics":
                super().do_GET()
            elif path in probes:
                self._verdict(probes[path]())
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
