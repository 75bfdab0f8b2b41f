"""A stand-in for Home Assistant's Supervisor, after its source: MQTT, ingress and backups."""

import contextlib
import http.client
import io
import json
import os
import shlex
import shutil
import sys
import tarfile
import threading
from http.cookies import SimpleCookie
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import NamedTuple

import httpx
import yaml

from tests.support.addon_python import ROOT, addon_python
from tests.support.processes import Process
from tests.support.servers import HOST, free_port

CONFIG = yaml.safe_load((ROOT / "config.yaml").read_text())
SOURCES = ("schemas", "broker", "agents", "estimator", "dashboard", "cli")
TOKEN = "stand-in-token"
COOKIE, SESSION = "ingress_session", "stand-in-session"
PREFIX = "/api/hassio_ingress/abc123"
SIDEBAR = f'<iframe src="{PREFIX}/" style="position:fixed;inset:0;width:100%;height:100%;border:0">'
MAX_BODY_BYTES = 16 << 20  # unless it is streamed


class BackupError(Exception):
    """The Supervisor would report that it could not back up the add-on."""


class Backup(NamedTuple):
    tar: bytes
    was_running: bool


def in_container(folder, command, *arguments, release=None, **env):
    """Start a `radiofix` command with only the add-on's packages, or from a `release`'s source."""
    program, *words = shlex.split(command)
    assert program == "radiofix"
    main = "from radiofix.main import main; main()"
    env |= {"RADIOFIX_DATA_DIR": folder, "PYTHONPATH": ""}
    if release:
        env["PYTHONPATH"] = os.pathsep.join(str(release / folder) for folder in SOURCES)
    python = sys.executable if release else addon_python()
    return Process(python, "-P", "-c", main, *words, *arguments, env=env)


class Supervisor(ThreadingHTTPServer):
    """It provides MQTT once `service` is set. Its page `/` frames the add-on, as a sidebar does."""

    def __init__(self, broker_port=None):
        super().__init__((HOST, 0), _Handler)
        self.url, self.ingress_port = f"http://{HOST}:{self.server_port}", free_port()
        self.service = broker_port and {"host": HOST, "port": broker_port, "ssl": False}
        self.missed = []  # the paths that were asked for outside the prefix
        self.addon = None  # the process that it started last

    def start_addon(self, folder, token=TOKEN, client=HOST, release=None):
        options = {"supervisor": self.url, "ingress-from": client}
        options |= {"bind": HOST, "http-port": self.ingress_port}
        arguments = (f"--{name}={value}" for name, value in options.items())
        self.addon = in_container(
            folder, "radiofix addon", *arguments, release=release, SUPERVISOR_TOKEN=token
        )
        return self.addon

    def api(self):
        """A client of the site's API, through ingress and with its session."""
        base = f"{self.url}{PREFIX}/api/sites/default"
        return httpx.Client(base_url=base, cookies={COOKIE: SESSION}, trust_env=False, timeout=120)

    def back_up(self, folder, meanwhile=lambda: None, *, interrupted=False):
        """As config.yaml says. `meanwhile` is called before the folder is listed, and each file.

        If `interrupted`, the Supervisor dies before its last step.
        """
        folder, running, tar = Path(folder), self._is_running(), io.BytesIO()
        cold = CONFIG.get("backup") == "cold"
        if running and cold:
            self.addon.stop()
        elif running:
            self._run_inside(folder, "backup_pre")
        try:
            meanwhile()
            with tarfile.open(fileobj=tar, mode="w") as archive:
                self._add(archive, folder, Path(), meanwhile)
        finally:
            if running and not interrupted:
                self.start_addon(folder) if cold else self._run_inside(folder, "backup_post")
        return Backup(tar.getvalue(), running)

    def restore(self, backup, folder):
        """Replace the folder. If the add-on ran at the backup, start it and return its process."""
        if self._is_running():
            self.addon.stop()
        shutil.rmtree(folder, ignore_errors=True)
        with tarfile.open(fileobj=io.BytesIO(backup.tar)) as archive:
            archive.extractall(folder, filter="tar")
        return self.start_addon(folder) if backup.was_running else None

    def _is_running(self):
        return bool(self.addon and self.addon.running)

    def _run_inside(self, folder, key):
        if key in CONFIG:
            with in_container(folder, CONFIG[key]) as command:
                if command.wait(None):
                    raise BackupError(command.output)

    def _add(self, archive, path, name, meanwhile):
        """A file that goes or shrinks while it is read is an error."""
        if any(path.match(pattern) for pattern in CONFIG.get("backup_exclude", ())):
            return
        if path.is_file():
            meanwhile()
        try:
            archive.add(path, name, recursive=False)
        except OSError as error:
            raise BackupError(path) from error
        for inner in sorted(path.iterdir()) if path.is_dir() else ():
            self._add(archive, inner, name / inner.name, meanwhile)

    def __enter__(self):
        threading.Thread(target=self.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *_):
        if self._is_running():
            self.addon.stop()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        if self.path.startswith(f"{PREFIX}/"):
            with contextlib.suppress(OSError):
                self._pass_on()
        elif self.path == "/":
            self._answer(200, SIDEBAR, "text/html", f"{COOKIE}={SESSION}; Path={PREFIX}/")
        elif self.path != "/services/mqtt":
            self.server.missed.append(self.path)
            self._answer(404, "")
        elif self.headers["Authorization"] != f"Bearer {TOKEN}":
            self._answer(401, "")
        elif service := self.server.service:
            self._answer(200, json.dumps({"result": "ok", "data": service | {"protocol": "3.1.1"}}))
        else:
            self._answer(400, json.dumps({"result": "error", "message": "Service not enabled"}))

    do_POST = do_PUT = do_PATCH = do_DELETE = do_GET  # noqa: N815

    def log_message(self, *_):
        pass

    def _answer(self, status, text, kind="application/json", cookie=None):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        if cookie:
            self.send_header("Set-Cookie", cookie)
        self.end_headers()
        self.wfile.write(text.encode())

    def _pass_on(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        session = SimpleCookie(self.headers.get("Cookie", "")).get(COOKIE)
        streamed = self.command == "POST" and CONFIG.get("ingress_stream")
        if not session or session.value != SESSION:
            self._answer(401, "401: Unauthorized", "text/plain")
        elif not streamed and len(body) >= MAX_BODY_BYTES:
            self._answer(413, "Maximum request body size exceeded", "text/plain")
        else:
            self._forward(io.BytesIO(body) if streamed else body)  # a stream is sent in chunks

    def _forward(self, body):
        headers = {k: v for k, v in self.headers.items() if k.lower() != "content-length"}
        headers |= {"X-Ingress-Path": PREFIX, "X-Forwarded-For": "192.0.2.7"}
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
