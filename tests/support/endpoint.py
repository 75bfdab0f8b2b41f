"""An HTTP server on loopback that takes webhooks."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple


class Posted(NamedTuple):
    path: str
    headers: dict
    body: bytes
    status: int

    @property
    def data(self):
        return json.loads(self.body)["data"]


class HookServer:
    """`answer` gives the status for a body. It can be stopped, and started on the same port."""

    def __init__(self, answer=lambda _: 200, tls=None):
        self.answer, self.posts, self.port = answer, [], 0
        self._tls, self._server = tls, None

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}/hook"

    @property
    def taken(self):
        return [post for post in list(self.posts) if post.status == 200]

    def start(self):
        outer = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = self.rfile.read(int(self.headers["content-length"]))
                status = outer.answer(body)
                outer.posts.append(Posted(self.path, dict(self.headers), body, status))
                self.send_response(status)
                self.send_header("Location", "/elsewhere")
                self.end_headers()

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", self.port), Handler)
        if self._tls:
            self._server.socket = self._tls.wrap_socket(self._server.socket, server_side=True)
        self.port = self._server.server_port
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()
        return self

    def stop(self):
        self._server.shutdown()
        self._server.server_close()

    __enter__ = start

    def __exit__(self, *_):
        self.stop()
