"""Erasing a device from a site's store."""

import json
import logging
import time

from radiofix_schemas.messages import Alert
from radiofix_site.alerts.watch import cleared_id
from radiofix_site.alerts.webhooks import queued
from radiofix_site.concerns import left_database
from radiofix_store import HistoryError, Store
from radiofix_store.tables.queues import Post

log = logging.getLogger(__name__)

# Receivers go on hearing a tag, so until workers reload the enrolment they would write it back.
_RELOAD_SECONDS = 2.0


def forget(store: Store, device: str) -> int:
    """Remove all trace of a device. Its survey scans stay, anonymous; return how many."""
    if store.enrolment.remove(device):
        time.sleep(_RELOAD_SECONDS)
    anonymised = store.surveys.anonymise(device)
    store.tracks.table.erase(device)
    store.log.erase(device)
    _clear_alerts(store, device)  # nothing is left that could raise another
    for role in store.roles:
        role.erase(device)
    try:
        store.history.erase(device)
        store.device_facts.put({device: None})
        store.alerts.erase(device)  # until then, a rule has still been waiting to hear it
        store.health.note_forgotten({device: None})  # its revision has dashboards look again
    except HistoryError as error:
        raise HistoryError(f"its history was not erased: {error}. Run this again") from error
    finally:
        if not store.database.scrub():
            log.warning(
                "this login may not rewrite Redis's files, which hold %s until Redis next does",
                device,
            )
    if left := left_database(store):
        log.warning("%s", left)
    return anonymised


def _clear_alerts(store: Store, device: str) -> None:
    """Those that are open clear, with no name, or a pager would keep them open for ever."""
    store.alerts.interrupt(without=device)
    lanes = [store.webhooks.queue(one.name, "alerts") for one in store.webhooks.all()]
    waiting = (Post.of(e) for one in (store.alerts.outbox, *lanes) for e in one.oldest())
    bodies = [json.loads(post.body) for post in waiting if post.device == device]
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
