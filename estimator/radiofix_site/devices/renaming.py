"""Renaming a device, which is one write of the site's register."""

from radiofix_schemas.errors import RadiofixError, UnknownNameError
from radiofix_schemas.groups import Description
from radiofix_schemas.names import check_name
from radiofix_site.devices.groups import changed_fields, devices_named, redescribed
from radiofix_site.devices.known import check_device
from radiofix_store import Store
from radiofix_store.names.register import Register
from radiofix_store.tables.devices import Facts


def rename_device(store: Store, old: str, new: str, description: Description | None = None) -> str:
    """Its history, groups, rules and open alerts follow. Say what was done.

    With a `description`, it gets that too, or neither.
    """
    check_device(store, old)
    device = devices_named(store, [old]).get(old)
    if device and (source := device.facts.source):
        raise RadiofixError(f"{old} was enrolled by {source}, so change it there")
    facts = description and redescribed(old, device.facts if device else Facts(), description)
    fields = changed_fields(store, {old: description or Description()})
    is_tag = bool(device and not device.scans and (device.ids or device.facts.removed))

    def change(draft: Register) -> None:
        if _is_known(store, check_name(new, "device")):
            raise RadiofixError(f"there is a device named {new!r} already, or its history is kept")
        draft.devices.remove(draft.devices.id(new))
        entry = draft.devices.enter(old)
        # A name that it has had only here stays free for another agent.
        in_use = ("agent", old) in store.health.parts() or not (is_tag or entry.sends)
        if in_use and old not in entry.sends and draft.sender(old) == entry.id:
            entry.sends += (old,)
        draft.devices.rename(old, new)

    waiting = [rule for rule in store.rules.all() if rule.device == new]
    store.names.write(change)
    if waiting:  # they knew only the name, and now take the device's id
        store.rules.put(waiting)
    if facts:
        store.device_facts.put({new: facts}, {new: fields[old]} if fields else None)
    sender = sending_name(store, new)
    return f"Renamed {old} to {new}." + f" Its agent may go on sending as {sender}." * (
        sender != new
    )


def sending_name(store: Store, device: str) -> str:
    """The name in the topic of a device's scans: that of its agent's latest status."""
    seen = {name: one[0] for (kind, name), one in store.health.parts().items() if kind == "agent"}
    return max(store.names.get().sends_as(device) or [device], key=lambda name: seen.get(name, 0))


def _is_known(store: Store, name: str) -> bool:
    try:
        check_device(store, name)
    except UnknownNameError:
        return False
    return True
