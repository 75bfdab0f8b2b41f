"""Erasing a device from a site's store."""

import json
import logging
import time
from collections.abc import Sequence
from functools import partial

from radiofix_schemas.errors import UnknownNameError
from radiofix_schemas.messages import Alert
from radiofix_site import audit
from radiofix_site.alerts.webhooks import queued
from radiofix_site.devices.known import check_device
from radiofix_site.settings import left_database
from radiofix_store import HistoryError, Store
from radiofix_store.names.register import Register
from radiofix_store.names.scope import first_name
from radiofix_store.tables import revocations
from radiofix_store.tables.alerts import cleared_id
from radiofix_store.tables.queues import Post
from radiofix_store.tables.register import NamedRole

log = logging.getLogger(__name__)

# Receivers go on hearing a tag, so until workers reload the enrolment they would write it back.
_RELOAD_SECONDS = 2.0


def forget(store: Store, device: str) -> int:
    """Remove all trace of a device. Its survey scans stay, anonymous; return how many."""
    try:
        _check_known(store, device)
        own = store.names.get().devices.id(device)
        store.kv.write(revocations.tombstone(revocations.DEVICES, own), when_full=True)
        anonymised = erase(store, [device])
    except HistoryError as error:
        raise HistoryError(
            f"its history was not erased: {error}. Run this again", hint=error.hint
        ) from error
    if left := left_database(store):
        log.warning("%s", left)
    return anonymised


def forget_everywhere(store: Store, device: str) -> int:
    """Likewise, and have a worker clear what the broker retains of it."""
    names = aliases(store, device)
    anonymised = forget(store, device)
    store.health.note_forgotten(dict.fromkeys(names, time.time()))
    return anonymised


def _check_known(store: Store, device: str) -> None:
    """The audit log outlasts history, so it may hold the last trace."""
    try:
        check_device(store, device)
    except UnknownNameError:
        if not audit.names_device(store, device):
            raise


def aliases(store: Store, device: str) -> set[str]:
    """Its id and names, under any of which the broker may retain something. Ask before erasing."""
    names = store.names.get()
    return {device, names.devices.id(device), *names.sends_as(device)}


def erase(store: Store, devices: Sequence[str]) -> int:
    """Erase devices from the store and its files. Return how many survey scans they had."""
    if sum(map(store.enrolment.remove, devices)):
        time.sleep(_RELOAD_SECONDS)
    try:
        return sum(_erase(store, device) for device in devices)
    finally:
        if devices and not store.database.scrub():
            log.warning(
                "this login may not rewrite Redis's files, which hold %s until Redis next does",
                ", ".join(devices),
            )


def _erase(store: Store, device: str) -> int:
    """Workers go on meanwhile, so each part is erased after all that could write to it again.

    A state feeds the log, and the log feeds history. Alerts come of the log, and of a device's
    facts, for which a rule waits to hear it. Posts come of alerts.
    """
    last, names = (store.alerts, store.webhooks), store.names.get()
    own = names.devices.id(device)
    anonymised = store.surveys.anonymise(device)
    store.tracks.table.erase(own)
    for agent in names.sends_as(device):
        store.health.erase(agent)
    for role in store.roles:
        if role not in last:
            role.erase(device if isinstance(role, NamedRole) else own)
    try:
        store.history.erase(device)
        store.device_facts.put({device: None})  # history's erasure needs its groups
    finally:
        _clear_alerts(store, device, own)
        store.alerts.erase(device)
        store.webhooks.erase(own)
    audit.forget_names(store, device)
    if store.names.get().devices.entry(own):
        naming = [rule for rule in store.rules.all() if rule.device == device]
        store.names.write(partial(_unregister, store, own))
        store.rules.put(naming)  # or they would fall back to its first name, now perhaps another's
    store.health.note_forgotten({device: None})  # its revision has dashboards look again
    return anonymised


def _unregister(store: Store, own: str, draft: Register) -> None:
    """A device that has taken its old name keeps the numbered id that it was given."""
    if store.tracks.get(first_name(own)):
        draft.devices.claim(first_name(own))
    draft.devices.remove(own)


def _clear_alerts(store: Store, device: str, own: str) -> None:
    """Those that are open clear, with no name, or a pager would keep them open for ever."""
    store.alerts.interrupt(without=device)  # or a round that is under way could open another
    lanes = [store.webhooks.queue(one.name, "alerts") for one in store.webhooks.all()]
    waiting = (Post.of(e) for one in (store.alerts.outbox, *lanes) for e in one.oldest())
    bodies = [json.loads(post.body) for post in waiting if post.device == own]
    unsent = {body.get("data", body)["id"] for body in bodies}
    cleared = [
        Alert(
            id=cleared_id(one.fired.id),
            alert=one.fired.id,
            rule=one.fired.rule,
            type="cleared",
            t=round(time.time(), 3),
            text="its device was forgotten",
        )
        for one in store.alerts.all()
        if one.fired.device == device and (not one.cleared or one.cleared.id in unsent)
    ]
    if cleared:
        store.kv.write({}, append=store.alerts.announcing(cleared) | queued(store, cleared, ()))
