"""Erasing a device from a site's store."""

import time

from radiofix_store import Store
from radiofix_store.models import KINDS

# Receivers go on hearing a tag, so until workers reload the enrolment they would write it back.
_RELOAD_SECONDS = 2.0


def forget(store: Store, device: str) -> int:
    """Remove all trace of a device. Its survey scans stay, anonymous; return how many."""
    if store.enrolment.remove(device):
        time.sleep(_RELOAD_SECONDS)
    store.priors.put({device: None})
    anonymised = store.surveys.anonymise(device)
    erase_track(store, device)
    for kind in KINDS:
        store.health.clear_sample(kind)
    store.database.scrub()
    return anonymised


def erase_track(store: Store, device: str) -> None:
    """Remove a device's state, unsent events and history."""
    store.tracks.table.erase(device)
    store.history.table.erase(device)
