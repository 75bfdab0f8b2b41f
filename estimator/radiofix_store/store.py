"""One site's store: every role, on one database."""

import secrets
from importlib import import_module
from typing import Self

from radiofix_schemas.names import check_name
from radiofix_store.backends.base import REVISIONS, Database, StoreError
from radiofix_store.history.history import History
from radiofix_store.migrations.store import upgrade_store
from radiofix_store.tables.alerts import Alerts, Rules
from radiofix_store.tables.audit import Audit
from radiofix_store.tables.devices import DeviceFacts, Enrolment, Priors
from radiofix_store.tables.documents import SETTINGS, TOKENS, USERS, Documents
from radiofix_store.tables.health import Health
from radiofix_store.tables.log import DeviceLog
from radiofix_store.tables.models import KINDS, Models
from radiofix_store.tables.receiver_rooms import ReceiverRooms
from radiofix_store.tables.register import Names
from radiofix_store.tables.relearning import Relearning
from radiofix_store.tables.role import Role
from radiofix_store.tables.service_time import ServiceTime
from radiofix_store.tables.settings import Settings
from radiofix_store.tables.site import SiteDescription
from radiofix_store.tables.surveys import Surveys
from radiofix_store.tables.tracks import Tracks
from radiofix_store.tables.webhooks import Webhooks

_SHARE_CELL = ("workers", "share")

# By URL scheme. Imported when used, so that SQLite does not wait for redis-py.
DATABASES = {
    "redis": ("radiofix_store.backends.redis.database", "RedisDatabase"),
    "rediss": ("radiofix_store.backends.redis.database", "RedisDatabase"),
    "redis+sentinel": ("radiofix_store.backends.redis.database", "RedisDatabase"),
    "rediss+sentinel": ("radiofix_store.backends.redis.database", "RedisDatabase"),
    "sqlite": ("radiofix_store.backends.sqlite.database", "SqliteDatabase"),
}


class Store:
    """Safe to share between threads. Leaving its `with` block closes the database."""

    def __init__(self, database: Database, site: str) -> None:
        self.database = database
        self.site_name = check_name(site, "site")
        tables = database.tables(site)
        self.kv = tables.kv
        self.names = Names(self.kv)
        self.models = Models(self.kv, self.names)
        self.surveys = Surveys(self.kv, self.names)
        self.site = SiteDescription(self.kv, self.names)
        self.enrolment = Enrolment(self.kv, self.names)
        self.device_facts = DeviceFacts(self.kv, self.names)
        self.receiver_rooms = ReceiverRooms(self.kv, self.names, self.site)
        self.priors = Priors(self.kv, self.names)
        self.users = Documents(self.kv, USERS)
        self.settings = Documents(self.kv, SETTINGS)
        self.rules = Rules(self.kv, self.names)
        self.alerts = Alerts(tables, self.names)
        self.webhooks = Webhooks(tables)
        self.tokens = Documents(self.kv, TOKENS)
        self.health = Health(self.kv)
        self.relearning = {kind: Relearning(self.kv, kind) for kind in KINDS}
        self.log = DeviceLog(tables)
        self.tracks = Tracks(tables.states, self.names)
        self.site_settings = Settings(self.kv, self.names)
        self.audit = Audit(self.kv, self.site_settings)
        self.service_time = ServiceTime(self.kv)
        self.history = History(
            site, tables, self.names, lambda: database.archive(site), self.site_settings
        )
        parts = *vars(self).values(), *self.relearning.values()
        self.roles = [part for part in parts if isinstance(part, Role)]
        self.backed_up = [table for role in self.roles for table in role.backed_up]
        upgrade_store(database, site, tables)

    def revisions(self) -> dict[str, bytes]:
        """By table, a value that changes whenever the table does. It is cheap to poll."""
        return dict(self.kv.items(REVISIONS))

    def share_name(self, known: str | None) -> str:
        """The name of the workers' shared subscription. A wiped store gets the `known` one back.

        It is a secret, since Mosquitto lets any login join a share, and then discards the
        messages that fall to a member who may not read them.
        """
        while not (name := self.kv.get(*_SHARE_CELL)):
            new = (known or secrets.token_hex(16)).encode()
            self.kv.write({_SHARE_CELL: new}, expect=(_SHARE_CELL, None), durable=False)
        return name.decode()

    def close(self) -> None:
        """Close the databases."""
        self.history.close()
        self.database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def open_database(url: str) -> Database:
    """Connect to a URL with one of the schemes in DATABASES."""
    scheme = url.partition("://")[0]
    if scheme not in DATABASES:
        raise StoreError(
            "a store's URL is redis[s]://HOST, redis[s]+sentinel://HOST/SERVICE or sqlite:///FILE"
        )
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
