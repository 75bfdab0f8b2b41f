"""Real servers on free loopback ports, for tests and benchmarks.

Each is a context manager with `url` and `port`. After `stop()` or `kill()`, `start()` brings it
back on the same port with the same data.
"""

import contextlib
import functools
import getpass
import os
import secrets
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import redis

from tests.support.processes import Process
from tests.support.waiting import wait_until

HOST = "127.0.0.1"
IMAGES = {"mosquitto": "eclipse-mosquitto:2.0.22", "redis-server": "redis:7.2.11"}
MOSQUITTO_21 = Path(__file__).parents[2] / ".mosquitto_cache/bin/mosquitto"
FAILURE_MILLISECONDS = 2000  # of silence, after which a cluster or a sentinel replaces a primary
QUICK_SYNC = ("--repl-diskless-sync-delay", 0)  # by default a new replica is kept waiting for 5 s
_ports_given = set()


class UnavailableError(Exception):
    """This machine cannot run a server."""


def free_port():
    """A port below those of outgoing connections, so that it stays free across a restart."""
    while True:
        port = 15_000 + secrets.randbelow(17_000)
        if port not in _ports_given:
            with contextlib.suppress(OSError), socket.create_server((HOST, port)):
                _ports_given.add(port)
                return port


def find_program(name):
    """The path of a program, or None. Debian keeps servers in /usr/sbin."""
    return shutil.which(name) or shutil.which(name, path="/usr/sbin:/usr/local/sbin")


def need_program(name):
    """The path of a program for which no container can stand in."""
    if path := find_program(name):
        return path
    raise UnavailableError(f"{name} is not installed")


@functools.cache
def _has_container_engine():
    import docker

    try:
        return docker.from_env(timeout=5).ping()
    except (docker.errors.DockerException, OSError):
        return False


class _Container:
    """A program in its pinned image, with the part of Process's interface that servers use."""

    running = True

    def __init__(self, command, port, folder):
        from testcontainers.core.container import DockerContainer

        container = DockerContainer(IMAGES[command[0]], command=command)
        container.with_kwargs(user=f"{os.getuid()}:{os.getgid()}")
        container.with_volume_mapping(str(folder), str(folder), "rw")
        container.with_bind_ports(port, (HOST, port))
        self._container = container.start()

    @property
    def output(self):
        return b"".join(self._container.get_logs()).decode(errors="replace")

    def stop(self):
        self._container.get_wrapped_container().stop()
        self.kill()

    def kill(self):
        self._container.stop()


class _Server:
    program = scheme = ""

    def __init__(self, path=None):
        self._path = path or find_program(self.program)
        if not self._path and not _has_container_engine():
            raise UnavailableError(f"{self.program} is not installed, and no Docker engine runs")
        self._bind = HOST if self._path else "0.0.0.0"  # noqa: S104 (inside the container)
        self.port = free_port()
        self.url = f"{self.scheme}://{HOST}:{self.port}"
        self.folder = Path(tempfile.mkdtemp(prefix=f"radiofix-{self.program}-"))
        self.process = None

    def start(self):
        arguments = [str(argument) for argument in self._arguments()]
        if self._path:
            self.process = Process(self._path, *arguments)
        else:
            self.process = _Container([self.program, *arguments], self.port, self.folder)

        def ready():
            assert self.process.running, self.process.output
            return self._ready()

        wait_until(ready, f"{self.program} to start")
        return self

    def stop(self):
        if process := self.process:
            self.process = None
            process.stop()

    def kill(self):
        process, self.process = self.process, None
        process.kill()

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder, ignore_errors=True)  # a killed server's child may still write


class Mosquitto(_Server):
    """Anonymous, unless `logins` gives passwords by user name. `config` adds lines."""

    program, scheme = "mosquitto", "mqtt"

    def __init__(self, config="", logins=None, path=None):
        super().__init__(path)
        access = "allow_anonymous true"
        if logins:
            passwords = self.folder / "passwords"
            passwords.touch(0o600)
            passwords.write_text("".join(f"{user}:{word}\n" for user, word in logins.items()))
            subprocess.run([need_program("mosquitto_passwd"), "-U", passwords], check=True)
            access = f"password_file {passwords}"
        (self.folder / "mosquitto.conf").write_text(
            f"listener {self.port} {self._bind}\n{access}\nuser {getpass.getuser()}\n"
            f"persistence true\npersistence_location {self.folder}/\n"
            f"set_tcp_nodelay true\nmax_queued_messages 100000\n{config}\n"
        )

    def _arguments(self):
        return ["-c", self.folder / "mosquitto.conf"]

    def _ready(self):
        return " running" in self.process.output


def home_assistants_mosquitto(**options):
    """Mosquitto 2.1, which Home Assistant ships. Outside CI, any other will do in its place."""
    if not MOSQUITTO_21.exists() and os.environ.get("CI"):
        raise UnavailableError(f"{MOSQUITTO_21} is missing: see .ci/mosquitto")
    return Mosquitto(path=MOSQUITTO_21 if MOSQUITTO_21.exists() else None, **options)


class Redis(_Server):
    """Keeps its data across `kill()`. `options` are redis-server's arguments."""

    program, scheme = "redis-server", "redis"
    ready_line = "Ready to accept connections"

    def __init__(self, *options):
        super().__init__()
        self._options = options

    def client(self):
        return redis.Redis.from_url(self.url)

    def run(self, *command):
        """One command's reply."""
        with self.client() as client:
            return client.execute_command(*command)

    def is_primary(self):
        return self.run("INFO", "replication")["role"] == "master"

    def wait_for_replicas(self, count):
        """Wait until that many replicas have confirmed a write."""
        with self.client() as client:

            def confirmed():
                client.function_flush()  # a write that needs no key
                return client.wait(count, 100) >= count

            wait_until(confirmed, "replicas to follow")

    def wipe(self):
        """Delete its data while it is stopped."""
        shutil.rmtree(self.folder)
        self.folder.mkdir()

    def _arguments(self):
        return [
            *("--bind", self._bind, "--port", self.port, "--dir", self.folder),
            *("--protected-mode", "no", "--save", "", "--appendonly", "yes"),
            *self._options,
        ]

    def _ready(self):
        return self.ready_line in self.process.output

    def __exit__(self, *_):
        if self.process:
            self.kill()  # a new replica refuses to stop while it writes its first file
        super().__exit__()


class RedisCluster:
    """Three primaries, in `nodes`. `url` and `port` are the first one's.

    If `replicated`, the first one has a replica, `replica`, which takes over within seconds.
    """

    def __init__(self, *options, replicated=False):
        need_program(Redis.program)  # the nodes must reach each other at the clients' addresses
        if replicated:
            options = ("--cluster-node-timeout", FAILURE_MILLISECONDS, *QUICK_SYNC, *options)
        self._buses = [free_port() for _ in range(3 + replicated)]
        self._all = [
            Redis("--cluster-enabled", "yes", "--cluster-port", bus, *options)
            for bus in self._buses
        ]
        self.nodes, self.replica = self._all[:3], self._all[3] if replicated else None
        self.url, self.port = self.nodes[0].url, self.nodes[0].port

    def client(self):
        return redis.RedisCluster.from_url(self.url)

    def start(self):
        for node in self._all:
            node.start()
        self._wait_until_whole()

    def stop(self):
        for node in self._all:
            node.stop()

    def kill(self):
        for node in self._all:
            node.kill()

    def _wait_until_whole(self):
        def whole(node):
            return node.run("CLUSTER INFO")["cluster_state"] == "ok"

        wait_until(lambda: all(map(whole, self._all)), "the cluster to form")

    def _add_replica(self):
        def known(node):
            return any("slave" in one["flags"] for one in node.run("CLUSTER NODES").values())

        self.replica.run("CLUSTER REPLICATE", self.nodes[0].run("CLUSTER MYID"))
        self.nodes[0].wait_for_replicas(1)
        wait_until(lambda: all(map(known, self.nodes)), "every node to know the replica")

    def __enter__(self):
        with contextlib.ExitStack() as started:
            for index, node in enumerate(self._all):
                started.enter_context(node)
                if node in self.nodes:
                    first, after = 16_384 * index // 3, 16_384 * (index + 1) // 3
                    node.run("CLUSTER ADDSLOTSRANGE", first, after - 1)
                node.run("CLUSTER SET-CONFIG-EPOCH", index + 1)
                node.run("CLUSTER MEET", HOST, self.port, self._buses[0])
            self._wait_until_whole()
            if self.replica:
                self._add_replica()
            self._started = started.pop_all()
        return self

    def __exit__(self, *_):
        self._started.close()


class Sentinel(Redis):
    """One sentinel. `config` is the lines of its file."""

    ready_line = "+monitor"

    def __init__(self, config):
        super().__init__()
        (self.folder / "sentinel.conf").write_text(f"port {self.port}\nbind {HOST}\n{config}\n")

    def _arguments(self):
        return [self.folder / "sentinel.conf", "--sentinel", "--dir", self.folder]


class RedisSentinel:
    """A `primary` and its `replica`, watched by `sentinels`, which act within seconds.

    `options` are the two servers' arguments, and `config` adds lines for the sentinels.
    """

    SERVICE = "positions"

    def __init__(self, *options, sentinels=1, config=""):
        need_program(Redis.program)  # they must reach each other at the clients' addresses
        self.primary = Redis(*QUICK_SYNC, *options)
        self.replica = Redis("--replicaof", HOST, self.primary.port, *QUICK_SYNC, *options)
        watch = (
            f"sentinel monitor {self.SERVICE} {HOST} {self.primary.port} {sentinels // 2 + 1}\n"
            f"sentinel down-after-milliseconds {self.SERVICE} {FAILURE_MILLISECONDS}\n"
            f"sentinel failover-timeout {self.SERVICE} {2 * FAILURE_MILLISECONDS}\n"
        )
        self.sentinels = [Sentinel(watch + config) for _ in range(sentinels)]
        self.hosts = ",".join(f"{HOST}:{sentinel.port}" for sentinel in self.sentinels)
        self.url = f"redis+sentinel://{self.hosts}/{self.SERVICE}"

    def begin_failover(self):
        """Have the last sentinel promote the replica, as before maintenance."""

        def begun():
            with contextlib.suppress(redis.ResponseError):  # it has yet to hear from the replica
                return self.sentinels[-1].run("SENTINEL", "FAILOVER", self.SERVICE)

        wait_until(begun, "a failover to begin")

    def _acquainted(self):
        logs = [sentinel.process.output for sentinel in self.sentinels]
        return all("+slave" in log and log.count("+sentinel ") >= len(logs) - 1 for log in logs)

    def __enter__(self):
        with contextlib.ExitStack() as started:
            started.enter_context(self.primary)
            started.enter_context(self.replica)
            self.primary.wait_for_replicas(1)
            for sentinel in self.sentinels:
                started.enter_context(sentinel)
            wait_until(self._acquainted, "the sentinels to find the replica and each other")
            self._started = started.pop_all()
        return self

    def __exit__(self, *_):
        self._started.close()


class Embedded:
    """The broker of `radiofix up`, in this process. It forgets retained messages when stopped."""

    def __init__(self):
        self.port = free_port()
        self.url = f"mqtt://{HOST}:{self.port}"
        self._running = contextlib.ExitStack()

    def start(self):
        from radiofix_broker.hosting.embedded import EmbeddedBroker

        self._running.enter_context(EmbeddedBroker(self.port))
        return self

    def stop(self):
        self._running.close()

    kill = stop
    __enter__ = start

    def __exit__(self, *_):
        self.stop()
