"""Running Mosquitto on the shipped configuration, for as long as this process lives."""

import ctypes
import logging
import os
import queue
import re
import shutil
import signal
import socket
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from importlib import resources
from pathlib import Path
from typing import Self

from radiofix_broker.hosting.mosquitto import logins, public_certificate
from radiofix_broker.hosting.mosquitto.folder import RELOAD_PIPE, broker_folder, write_private
from radiofix_broker.hosting.mosquitto.public_certificate import PublicCertificate
from radiofix_broker.hosting.ports import LOOPBACK, listen
from radiofix_broker.mqtt import Broker, BrokerError

log = logging.getLogger(__name__)

DEFAULT_PORT = 8883
EVERY_ADDRESS = "0.0.0.0"  # noqa: S104
_OWN_FILES = ("server.crt", "server.key")
_STARTED = re.compile(r"mosquitto version \S+ running")
_WORTH_LOGGING = re.compile(r"Error|not authorised|being dropped|oversize")
_PR_SET_PDEATHSIG = 1
_APPARMOR_PROFILE = Path("/etc/apparmor.d/mosquitto")


class SecuredBroker:
    """Mosquitto with TLS, logins and an ACL, while in a `with` block. It is restarted if it dies.

    Unless it has a `public` certificate, its own lists `hostnames` and this machine's names and
    addresses. `address` is how other machines reach it, and `plain_address` those with no TLS.
    """

    def __init__(
        self,
        data_dir: Path,
        port: int | None = None,
        bind: str | None = None,
        hostnames: Sequence[str] = (),
        plain_port: int | None = None,
        public: PublicCertificate | None = None,
    ) -> None:
        from radiofix_broker.hosting.mosquitto import certificates

        self._program, bind = _find_mosquitto(), bind or EVERY_ADDRESS
        with ExitStack() as probes:  # all are held at once, so that free ports differ

            def free(host: str, wanted: int, option: str) -> int:
                return int(probes.enter_context(listen(host, wanted, option)).getsockname()[1])

            port = free(bind, DEFAULT_PORT if port is None else port, "--mqtt-port")
            plain_port = None if plain_port is None else free(bind, plain_port, "--plain-port")
            own_port = free(LOOPBACK, 0, "") if public else None
        own_hosts = list(dict.fromkeys([*hostnames, *_own_hosts(bind)]))
        self.bind, self.hosts = bind, public.hosts(hostnames) if public else own_hosts
        self.folder = folder = broker_folder(data_dir)
        names = (public_certificate.CERTIFICATE, public_certificate.KEY) if public else _OWN_FILES
        self.cert_file, self.key_file = (folder / name for name in names)
        host, authority = self.hosts[0], folder / "ca.crt"
        self.address = Broker(host=host, port=port, tls=True, ca_file=None if public else authority)
        self.plain_address = Broker(host=host, port=plain_port) if plain_port else None
        own_host = LOOPBACK if public or bind == EVERY_ADDRESS else bind
        self._own_address = Broker(
            host=own_host, port=own_port or port, tls=True, ca_file=authority
        )
        certificates.certify_server(folder, own_hosts)
        public_certificate.install(folder, public)
        configuration = _configuration(bind, port, plain_port, own_port)
        write_private(folder / "mosquitto.conf", configuration.encode())
        write_private(folder / "url", str(self.address).encode())
        write_private(folder / "plain-url", str(self.plain_address or "").encode())
        logins.issue(folder, {})  # writes the ACL afresh, with this release's rules
        self._failures: queue.SimpleQueue[str | None] = queue.SimpleQueue()
        self._closing = threading.Event()
        self._process: subprocess.Popen[str] | None = None  # once it can take signals
        self._supervisor = threading.Thread(target=self._supervise, name="mosquitto", daemon=True)

    def admit(self, login: logins.Login) -> Broker:
        """A new login for a part of this process. Call it before the `with` block."""
        password = logins.new_password()
        logins.issue(self.folder, {login: password})
        return replace(self._own_address, username=login.username, password=password)

    def __enter__(self) -> Self:
        self._supervisor.start()
        if failure := self._failures.get():
            self._closing.set()
            raise BrokerError(
                f"Mosquitto did not start:\n{failure}", hint=_confinement(self.folder)
            )
        pipe = self.folder / RELOAD_PIPE
        pipe.unlink(missing_ok=True)
        os.mkfifo(pipe, 0o600)
        requests = os.open(pipe, os.O_RDWR)
        threading.Thread(target=self._reload, args=[requests], name="reload", daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def stop(self) -> None:
        """End it now, and not with the block."""
        self._closing.set()
        (self.folder / RELOAD_PIPE).unlink(missing_ok=True)
        while self._supervisor.is_alive():
            self._signal(signal.SIGTERM)
            self._supervisor.join(0.5)

    def _supervise(self) -> None:
        while True:
            last_lines = self._run()
            self._failures.put(last_lines or "it gave no reason")
            if self._closing.wait(1):
                return
            log.warning("Mosquitto stopped, and is started again. Its last lines:\n%s", last_lines)

    def _run(self) -> str:
        recent: deque[str] = deque(maxlen=3)
        with subprocess.Popen(
            [self._program, "-c", "mosquitto.conf"],
            cwd=self.folder,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            errors="replace",
            start_new_session=True,  # Ctrl-C must not reach it before its clients have left
            preexec_fn=_end_with_parent if sys.platform == "linux" else None,  # noqa: PLW1509
        ) as process:
            for line in process.stderr or ():
                recent.append(line)
                if _STARTED.match(line):
                    self._process = process
                    self._failures.put(None)
                elif self._process is process and _WORTH_LOGGING.search(line):
                    log.warning("Mosquitto: %s", line.strip())
        return "".join(recent).strip()

    def _reload(self, requests: int) -> None:
        while os.read(requests, 4096):
            self._signal(signal.SIGHUP)

    def _signal(self, number: int) -> None:
        if self._process:
            self._process.send_signal(number)


def last_address(folder: Path) -> Broker:
    """Where this folder's broker last listened, or else where it will by default."""
    path = folder / "url"
    default = f"mqtts://{_own_hosts(EVERY_ADDRESS)[0]}:{DEFAULT_PORT}"
    return Broker.from_url(path.read_text("utf-8") if path.exists() else default)


def last_plain_address(folder: Path) -> Broker | None:
    """Where it last listened with no TLS, if it did."""
    url = (folder / "plain-url").read_text("utf-8") if (folder / "plain-url").exists() else ""
    return Broker.from_url(url) if url else None


def _find_mosquitto() -> str:
    folders = [*os.get_exec_path(), "/usr/sbin", "/usr/local/sbin", "/opt/homebrew/sbin"]
    if program := shutil.which("mosquitto", path=os.pathsep.join(folders)):
        return program
    raise BrokerError(
        "serving other machines needs Mosquitto 2: `apt install mosquitto` or"
        " `brew install mosquitto`. Or use a broker that you have, with --broker"
    )


def _own_hosts(bind: str) -> list[str]:
    """The machine's addresses and names, the most useful to other machines first."""
    import psutil

    addresses = [
        address.address
        for interface in psutil.net_if_addrs().values()
        for address in interface
        if address.family == socket.AF_INET and address.address != LOOPBACK
    ]
    name = socket.gethostname()
    first = addresses if bind == EVERY_ADDRESS else [bind]
    return [*first, LOOPBACK, "localhost", name, f"{name.partition('.')[0]}.local"]


def _configuration(bind: str, port: int, plain_port: int | None, own_port: int | None) -> str:
    def listener(file: str, where: str) -> str:
        text = resources.files(__package__).joinpath(file).read_text("utf-8")
        return re.sub(r"(?m)^listener \d+$", f"listener {where}", text)

    # Started by root, Mosquitto would become a user who cannot read the folder. For anyone else,
    # the `user` line has no effect.
    text = "user root\n" + listener("mosquitto.conf", f"{port} {bind}")
    if own_port:
        text = text.replace(_OWN_FILES[0], public_certificate.CERTIFICATE)
        text = text.replace(_OWN_FILES[1], public_certificate.KEY)
        text += listener("own.conf", f"{own_port} {LOOPBACK}")
    if plain_port:
        text += listener("plain.conf", f"{plain_port} {bind}")
    return f"per_listener_settings true\n{text}" if own_port or plain_port else text


def _confinement(folder: Path) -> str:
    """What to do where AppArmor keeps Mosquitto to its own folders, as on Ubuntu from 25.04."""
    if not _APPARMOR_PROFILE.exists():
        return ""
    return (
        f'if AppArmor denies it these files, add the line `"{folder}/**" r,` to'
        f" /etc/apparmor.d/local/mosquitto, and run `sudo apparmor_parser -r {_APPARMOR_PROFILE}`"
    )


def _end_with_parent() -> None:
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGTERM)
