"""An empty store of each kind, and all that can be read from it."""

import shutil
import sqlite3
from contextlib import closing


class SqliteStore:
    def __init__(self, folder):
        self.folder = folder / "site"
        self.url = f"sqlite:///{self.folder}/store.db"

    def empty(self):
        shutil.rmtree(self.folder, ignore_errors=True)

    def contents(self):
        rows = []
        for path in (*self.folder.glob("*.db"), *self.folder.glob("*.db-live")):
            with closing(sqlite3.connect(path)) as link:
                tables = link.execute("SELECT name FROM sqlite_master WHERE type = 'table'")
                for (table,) in tables.fetchall():
                    rows += link.execute(f"SELECT * FROM {table}")  # noqa: S608
        return repr(rows).encode()


class RedisStore:
    def __init__(self, server):
        """The server must not compress what it dumps."""
        self._server, self.url = server, server.url

    def empty(self):
        self._server.run("FLUSHALL")

    def contents(self):
        with self._server.client() as client:
            return b"".join(key + client.dump(key) for key in client.scan_iter(count=1000))
