"""Restoring a backup, without the devices that have been forgotten since it was made."""

import time
from pathlib import Path

from radiofix_site.devices.forget import aliases, erase
from radiofix_site.devices.known import known_devices
from radiofix_store import Store
from radiofix_store.backup.restore import Restored, restore_backup
from radiofix_store.tables import revocations


def restore(
    store: Store, path: Path, *, replace: bool = False, history: str | None = None
) -> tuple[Restored, int]:
    """Make a site what the file holds. Also say how many devices were erased again."""
    names = _registered(store)
    restored = restore_backup(store, path, replace=replace, history=history)
    if undone := names - _registered(store):  # a worker that starts later cannot know of them
        store.health.note_forgotten(dict.fromkeys(undone - known_devices(store), time.time()))
    for kept in store.relearning.values():  # they were heard where the radios stood before
        kept.runs.clear()
    if not restored.forgotten:
        return restored, 0
    past = {one.device for one in store.history.stays()}
    past.update(one.device for one in store.history.events())
    device_id = store.names.get().devices.id
    again = [
        device
        for device in known_devices(store) | past
        if revocations.cell(revocations.DEVICES, device_id(device)) in restored.forgotten
    ]
    retained = {alias for device in again for alias in aliases(store, device)}
    erase(store, again)
    store.health.note_forgotten(dict.fromkeys(retained, time.time()))
    return restored, len(again)


def _registered(store: Store) -> set[str]:
    """The names that renamed devices have and have had, under which a state may be retained."""
    return {name for one in store.names.get().devices.entries for name in (one.name, *one.former)}
