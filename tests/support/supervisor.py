"""A stand-in for Home Assistant's Supervisor, after its docs: the MQTT service, and ingress."""

import contextlib
import http.client
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.processes import start_radiofix
from tests.support.servers import HOST, free_port

TOKEN = "stand-in-token"
PREFIX = "/api/hassio_ingress/abc123"
SIDEBAR = f'<iframe src="{PREFIX}/" style="position:fixed;inset:0;width:100%;height:100%;border:0">'


class Supervisor(ThreadingHTTPServer):
    """It provides MQTT once `service` is set. Its page `/` frames the add-on, as a sidebar does."""

    def __init__(self, broker_port=None):
        super().__init__((HOST, 0), _Handler)
        self.url, self.ingress_port = f"http://{HOST}:{self.server_port}", free_port()
        self.service = broker_port and {"host": HOST, "port": broker_port, "ssl": False}
        self.missed = []  # the paths that were asked for outside the prefix

    def start_addon(self, folder, token=TOKEN, client=HOST):
        options = {"supervisor": self.url, "data-dir": folder, "ingress-from": client}
        options |= {"bind": HOST, "http-port": self.ingress_port}
        arguments = (f"--{name}={value}" for name, value in options.items())
        return start_radiofix("addon", *arguments, env={"SUPERVISOR_TOKEN": token})

    def __enter__(self):
        threading.Thread(target=self.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        if self.path.startswith(f"{PREFIX}/"):
            with contextlib.suppress(OSError):
                self._pass_on()
        elif self.path == "/":
            self._answer(200, SIDEBAR, "text/html")
        elif self.path != "/services/mqtt":
            self.server.missed.append(self.path)
            self._answer(404, "")
        elif self.headers["Authorization"] != f"Bearer {TOKEN}":
            self._answer(401, "")
        elif service := self.server.service:
            self._answer(200, json.dumps({"result": "ok", "data": service | {"protocol": "3.1.1"}}))
        else:
            self._answer(400, json.dumps({"result": "error", "message": "Service not enabled"}))

    do_POST = do_PUT = do_DELETE = do_GET  # noqa: N815

    def log_message(self, *_):
        pass

    def _answer(self, status, text, kind="application/json"):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.end_headers()
        self.wfile.write(text.encode())

    def _pass_on(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        headers = dict(self.headers) | {"X-Ingress-Path": PREFIX, "X-Forwarded-For": "192.0.2.7"}
        with contextlib.closing(http.client.HTTPConnection(HOST, self.server.ingress_port)) as link:
            link.request(self.command, self.path.removeprefix(PREFIX), body, headers)
            response = link.getresponse()
            self.send_response_only(response.status)
            for name, value in response.getheaders():
                if name.lower() != "transfer-encoding":
                    self.send_header(name, value)
            self.end_headers()
            while part := response.read1():
                self.wfile.write(part)
