"""One site's store: every role, on one database."""

import secrets
from importlib import import_module
from typing import Self

from radiofix_schemas.names import check_name
from radiofix_store.backend import REVISIONS, Database, StoreError
from radiofix_store.devices import Enrolment, Priors
from radiofix_store.documents import SETTINGS, USERS, Documents
from radiofix_store.health import Health
from radiofix_store.history import History
from radiofix_store.models import KINDS, Models
from radiofix_store.site import SiteDescription
from radiofix_store.surveys import Surveys
from radiofix_store.tracks import Tracks

VERSION = 1
_VERSION_CELL = ("format", "version")
_SHARE_CELL = ("workers", "share")

# By URL scheme. Imported when used, so that SQLite does not wait for redis-py.
DATABASES = {
    "redis": ("radiofix_store.redis.database", "RedisDatabase"),
    "rediss": ("radiofix_store.redis.database", "RedisDatabase"),
    "sqlite": ("radiofix_store.sqlite.database", "SqliteDatabase"),
}


class Store:
    """Safe to share between threads. Leaving its `with` block closes the database."""

    def __init__(self, database: Database, site: str) -> None:
        self.database = database
        self.site_name = check_name(site, "site")
        self.shelf, tracks, history = database.tables(site)
        self.models = Models(self.shelf)
        self.surveys = Surveys(self.shelf)
        self.site = SiteDescription(self.shelf)
        self.enrolment = Enrolment(self.shelf)
        self.priors = Priors(self.shelf)
        self.users = Documents(self.shelf, USERS)
        self.settings = Documents(self.shelf, SETTINGS)
        self.health = Health(self.shelf)
        self.tracks = Tracks(tracks)
        self.history = History(history)
        self._check_version()

    def revisions(self) -> dict[str, bytes]:
        """By table, a value that changes whenever the table does. It is cheap to poll."""
        return dict(self.shelf.items(REVISIONS))

    def share_name(self, known: str | None) -> str:
        """The name of the workers' shared subscription. A wiped store gets the `known` one back.

        It is a secret, since Mosquitto lets any login join a share, and then discards the
        messages that fall to a member who may not read them.
        """
        while not (name := self.shelf.get(*_SHARE_CELL)):
            new = (known or secrets.token_hex(16)).encode()
            self.shelf.write({_SHARE_CELL: new}, expect=(_SHARE_CELL, None), durable=False)
        return name.decode()

    def forget(self, device: str) -> int:
        """Remove all trace of a device. Its survey scans stay, unnamed; say how many."""
        self.enrolment.remove(device)
        self.priors.put({device: None})
        disowned = self.surveys.disown(device)
        self.tracks.table.erase(device)
        self.history.table.erase(device)
        for kind in KINDS:
            self.health.clear_sample(kind)
        self.database.scrub()
        return disowned

    def close(self) -> None:
        """Close the database."""
        self.database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _check_version(self) -> None:
        stored = self.shelf.get(*_VERSION_CELL)
        if stored is None:
            self.shelf.write({_VERSION_CELL: b"%d" % VERSION}, durable=False)
        elif int(stored) > VERSION:
            raise StoreError(
                f"the store at {self.database.name} has format {int(stored)},"
                " from a newer radiofix; upgrade to open it"
            )


def open_database(url: str) -> Database:
    """Connect to `redis://`, `rediss://` or `sqlite:///`."""
    scheme = url.partition("://")[0]
    if scheme not in DATABASES:
        raise StoreError("a store's URL is redis://HOST, rediss://HOST or sqlite:///FILE")
    module, name = DATABASES[scheme]
    database: Database = getattr(import_module(module), name)(url)
    return database


def open_store(url: str, site: str = "default") -> Store:
    """Open one site's store."""
    database = open_database(url)
    try:
        return Store(database, site)
    except BaseException:
        database.close()
        raise
