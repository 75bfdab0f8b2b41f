"""A real PostgreSQL on a free loopback port, for tests and benchmarks."""

import contextlib
import os
import secrets
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import psycopg

from tests.support.processes import Process
from tests.support.servers import HOST, UnavailableError, free_port
from tests.support.waiting import wait_until

PASSWORD = "s3cret-history"


def _programs():
    """Debian keeps them off the PATH."""
    found = shutil.which("initdb") or max(
        Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None
    )
    if not found:
        raise UnavailableError("the PostgreSQL server is not installed")
    return Path(found).resolve().parent


class Postgres:
    """After `stop()` or `kill()`, `start()` brings it back on the same port with the same data."""

    def __init__(self):
        self._programs, self.port = _programs(), free_port()
        self.folder = Path(tempfile.mkdtemp(prefix="radiofix-postgres-"))
        self.account = {"cwd": self.folder}
        if os.geteuid() == 0:  # it refuses to run as root
            shutil.chown(self.folder, "nobody")
            self.account["user"] = "nobody"
        (self.folder / "password").write_text(PASSWORD)
        (self.folder / "password").chmod(0o644)
        options = ["-U", "radiofix", "-A", "scram-sha-256", "--pwfile", "password", "-E", "UTF8"]
        command = [self._programs / "initdb", "-D", "data", "--no-locale", "--no-sync", *options]
        subprocess.run(command, check=True, capture_output=True, **self.account)
        self.url = self._url("postgres")
        self.process = None

    def new_database(self):
        """The URL of an empty database."""
        name = f"history_{secrets.token_hex(4)}"
        with psycopg.connect(self.url, autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self._url(name)

    def start(self):
        where = ["-h", HOST, "-p", self.port, "-k", ""]
        self.process = Process(self._programs / "postgres", "-D", "data", *where, **self.account)

        def ready():
            assert self.process.running, self.process.output
            with contextlib.suppress(psycopg.OperationalError), psycopg.connect(self.url):
                return True

        wait_until(ready, "PostgreSQL")

    def stop(self):
        self.process.stop(signal.SIGINT)  # without waiting for clients to leave

    def kill(self):
        """End it without a checkpoint, so that it recovers as from a crash."""
        self.process.stop(signal.SIGQUIT)

    def _url(self, name):
        return f"postgresql://radiofix:{PASSWORD}@{HOST}:{self.port}/{name}"

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()
        shutil.rmtree(self.folder)


@contextlib.contextmanager
def pgbouncer(postgres, url):
    """The URL of a database through PgBouncer in transaction mode, with one server connection."""
    if not (program := shutil.which("pgbouncer", path=f"{os.defpath}:/usr/sbin")):
        raise UnavailableError("PgBouncer is not installed")
    port = free_port()
    users, settings = (postgres.folder / f"pgbouncer-{port}.{end}" for end in ("txt", "ini"))
    users.write_text(f'"radiofix" "{PASSWORD}"\n')
    settings.write_text(
        f"[databases]\n* = host={HOST} port={postgres.port}\n"
        f"[pgbouncer]\nlisten_addr = {HOST}\nlisten_port = {port}\nunix_socket_dir =\n"
        f"auth_type = scram-sha-256\nauth_file = {users}\n"
        "pool_mode = transaction\ndefault_pool_size = 1\n"
        "server_reset_query = DISCARD ALL\nserver_reset_query_always = 1\n"
    )
    for file in (users, settings):
        file.chmod(0o644)
    with Process(program, settings, **postgres.account) as process:
        process.wait_for("process up")
        yield url.replace(f":{postgres.port}/", f":{port}/")
