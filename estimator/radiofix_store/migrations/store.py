"""Brings a site's store to the current format, once, when it is opened."""

import json
import logging
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import NamedTuple

import msgpack

from radiofix_schemas.rules import Rule
from radiofix_schemas.versions import upgrade
from radiofix_store.backends.base import ALERTS, Database, Entry, SiteTables, TableKey
from radiofix_store.formats import STORE_VERSION
from radiofix_store.history import writing
from radiofix_store.history.records import Records
from radiofix_store.migrations import history_1, register_3
from radiofix_store.tables import alerts, service_time, webhooks
from radiofix_store.tables.alerts import SILENCE, Alerts, Changes, Held
from radiofix_store.tables.lease import Lease
from radiofix_store.tables.log import DeviceLog
from radiofix_store.tables.queues import Post
from radiofix_store.tables.register import CELL as REGISTER_CELL
from radiofix_store.tables.register import Names
from radiofix_store.tables.service_time import ServiceTime
from radiofix_store.tables.settings import Settings

log = logging.getLogger(__name__)

_VERSION_CELL = ("format", "version")
_MEMORY_CELL = ("alerting", "memory")
_LEASE_SECONDS = 60.0


class _Site(NamedTuple):
    database: Database
    name: str
    tables: SiteTables
    lease: Lease  # on the upgrade, which a long step must renew


def upgrade_store(database: Database, site: str, tables: SiteTables) -> None:
    """A step that is cut short is done again. A newer format is refused."""
    kv, name = tables.kv, f"the store at {database.name}"
    stored = int(kv.get(*_VERSION_CELL) or 0)  # 0 for a new site
    if stored and stored != STORE_VERSION:
        with _alone(tables) as lease:
            stored = int(kv.get(*_VERSION_CELL) or stored)
            upgrade(_Site(database, site, tables, lease), stored, STORE_VERSION, _STEPS, name)
            kv.write({_VERSION_CELL: b"%d" % STORE_VERSION}, durable=False)
    elif not stored:
        kv.write({_VERSION_CELL: b"%d" % STORE_VERSION}, durable=False)


@contextmanager
def _alone(tables: SiteTables) -> Iterator[Lease]:
    lease = Lease(tables.kv, "upgrade", _LEASE_SECONDS)
    while not lease.hold(time.time()):
        time.sleep(0.1)
    try:
        yield lease
    finally:
        lease.release()


def _2_to_3(site: _Site) -> _Site:
    """Format 2 has a journal, a feed of events, queues in tables, and the rules' memory whole."""
    tables, old = site.tables, site.database.old_tables(site.name)
    old.upgrade_archive()
    _convert_chunks(site)
    with old.journal("journal") as journal:
        tables.log.append([Entry(_device(Records.unpack([one])), one) for one in journal])
        if journal:  # its events are in the feed too, unless the rules have had them
            tables.log.advance(DeviceLog(tables).unread(ALERTS), ALERTS)
    with old.journal("feed") as feed:
        each = (Records(events=[event]) for event in feed)
        tables.log.append([Entry(_device(records), records.pack()) for records in each])
    hooks = [name for name, _ in tables.kv.items(webhooks.TABLE)]
    for name in (alerts.OUTBOX, *(f"webhook_{lane}/{h}" for h in hooks for lane in webhooks.LANES)):
        waiting = sorted(tables.kv.items(name))
        entries = [Entry(Post.of(Entry("", post)).device or "", post) for _, post in waiting]
        moved: dict[TableKey, bytes | None] = {(name, key): None for key, _ in waiting}
        tables.kv.write(moved, append={name: entries}, durable=False)
    if beat := ServiceTime(tables.kv).get():  # it has gained fields
        tables.kv.write({service_time.CELL: msgpack.packb(beat)}, durable=False)
    if stored := tables.kv.get(*_MEMORY_CELL):
        memory, changes = json.loads(stored), Changes()
        for name, own in memory["rules"].items():
            changes.followed[name] = rule = Rule.model_validate(own["rule"])
            for subject, since in own["holding"].items():
                if rule.when != "silent" or subject in own["open"]:
                    changes.held[name, subject] = Held(since, own["open"].get(subject))
                if rule.when == "silent":
                    changes.held[SILENCE, subject] = Held(since)
        Alerts(tables, Names(tables.kv)).commit(b"", memory["taken"], changes)
        tables.kv.write({_MEMORY_CELL: None}, durable=False)
    return site


def _3_to_4(site: _Site) -> _Site:
    kv = site.tables.kv
    if not kv.get(*REGISTER_CELL):  # else this step was done, and cut short only after
        cells = {(table, key): one for table in register_3.TABLES for key, one in kv.items(table)}
        kv.write(register_3.adopted(cells), durable=False)
    return site


def _convert_chunks(site: _Site) -> None:
    """Format 2 converted history of format 1 only when it was used, so either may have some."""
    old = site.database.old_tables(site.name)
    if not (extent := old.extent()):
        return
    days = history_1.retention(*extent, time.time())
    if days and Settings(site.tables.kv, Names(site.tables.kv)).fill_in({"history-days": days}):
        text = "site %s has history older than the default keeps, so history-days is set to %d"
        log.warning(text, site.name, days)
    with closing(site.database.archive(site.name)) as archive:
        for minute, records in history_1.convert(old.chunks("points"), old.chunks("events")):
            with archive.transaction() as held:
                writing.apply(held, records)
            old.drop_until(minute)
            site.lease.hold(time.time())


def _device(records: Records) -> str:
    own = [*records.points, *records.spans]
    return str(own[0][0] if own else json.loads(records.events[0])["device"])


_STEPS = {1: lambda site: site, 2: _2_to_3, 3: _3_to_4}
