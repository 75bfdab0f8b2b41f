"""Giving devices the addresses by which receivers hear them, and taking them away."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from radiofix_schemas.errors import RadiofixError, unknown
from radiofix_schemas.groups import Description
from radiofix_schemas.identities import check_device_id, device_id, is_device_id
from radiofix_schemas.messages import EnrolledDevice
from radiofix_site.devices.groups import (
    Device,
    addresses,
    changed_fields,
    devices_named,
    redescribed,
    tracked_device,
    what_it_is,
)
from radiofix_store import Store
from radiofix_store.tables.devices import Facts

log = logging.getLogger(__name__)


class NotEnrolledError(RadiofixError):
    """The device has no address to remove."""


def enrol(
    store: Store,
    pairs: Iterable[tuple[str, str]],
    descriptions: Mapping[str, Description] | None = None,
    *,
    exact: bool = False,
    replace_groups: bool = False,
) -> dict[str, str | None]:
    """Enrol all (name, id) pairs, or none. Unless `exact`, an id that looks mistyped is refused.

    Ids are normalised, and an `irk:` key is hashed. A device that exists keeps its groups beside
    those in its description, unless `replace_groups`. The result has each device that is new or
    has changed: None if it is new, or else what has become of it, in words.
    """
    spelt = [(name, (device_id if exact else check_device_id)(text)) for name, text in pairs]
    ids: dict[str, set[str]] = defaultdict(set)
    for name, identity in spelt:
        if not exact and is_device_id(name) and not is_device_id(identity):
            raise RadiofixError(
                f"the name looks like an id, and the id {identity!r} like a name: swap them",
                hint="if they are right, pass --exact",
            )
        ids[name].add(identity)
    wanted = dict.fromkeys(ids, Description()) | dict(descriptions or {})
    before, facts = devices_named(store, wanted), {}
    outcomes: dict[str, str | None] = {}
    fields = changed_fields(store, wanted)
    for name, (kind, groups, _) in wanted.items():
        old = before[name].facts if name in before else Facts()
        kept = () if replace_groups or old.removed else old.groups
        description = Description(kind, None if groups is None else [*kept, *groups])
        facts[name] = new = redescribed(name, old, description)
        if name not in before:
            outcomes[name] = None
            continue
        added = sorted(ids[name] - {*before[name].ids})
        if added and new.source:
            raise RadiofixError(f"{name} was enrolled by {new.source}, so change it there")
        if added or new != old or name in fields:
            outcomes[name] = _change(before[name], added, new, refilled=name in fields)
    store.enrolment.add(spelt)
    store.device_facts.put(facts, fields)
    return outcomes


def enrol_one(
    store: Store, name: str, ids: Iterable[str], description: Description, *, exact: bool = False
) -> str:
    """Enrol one device, or give it more addresses, and say which was done."""
    outcomes = enrol(store, [(name, text) for text in ids], {name: description}, exact=exact)
    if name not in outcomes:
        return f"{name} was already enrolled so. Nothing has changed."
    return outcomes[name] or f"Enrolled {name}."


def _change(old: Device, added: list[str], new: Facts, *, refilled: bool = False) -> str:
    if old.facts.removed:
        left = ", ".join(group for group in old.facts.groups if group not in new.groups)
        text = f"{old.name} had been stopped. It is tracked again as {what_it_is(new)}"
        return f"{text}, and its history goes on." + f" It is no longer in {left}." * bool(left)
    changes = [f"has gained {addresses(added)}"] * bool(added)
    if (new.kind, new.groups) != (old.facts.kind, old.facts.groups):
        changes.append(f"is now {what_it_is(new)}")
    changes += ["has had its fields changed"] * refilled
    return f"{old.name} was already {old.in_words()}. It {' and '.join(changes)}."


def unenrol(store: Store, name: str, ids: Sequence[str] = ()) -> str:
    """Take these addresses from a device, and say what was done. History always stays.

    With no `ids`, all its addresses go, and a device that does not scan is stopped.
    """
    device = tracked_device(store, name)
    going = sorted({device_id(text) for text in ids}) or device.ids
    if strange := [identity for identity in going if identity not in device.ids]:
        raise unknown("address", strange[0], device.ids)
    if device.scans and not going:
        raise NotEnrolledError(
            f"{name} has no address: it is tracked for as long as it sends scans of its own",
            hint="stop its agent or revoke its login; `radiofix forget` erases it",
        )
    left = device._replace(ids=[identity for identity in device.ids if identity not in going])
    stopped, source = not (ids or device.scans), device.facts.source
    store.enrolment.remove(name, going)
    facts = device.facts.model_copy(update={"removed": stopped, "source": None})
    store.device_facts.put({name: facts})
    again = f" Remove it in {source} too, or it will be enrolled again." if source else ""
    if stopped:
        return f"Stopped tracking {name}. Its history is kept.{again}"
    return f"Removed {addresses(going)}. {name} is still {left.in_words()}.{again}"


def follow_source(store: Store, source: str, listed: Iterable[EnrolledDevice]) -> list[str]:
    """Make a source's devices those that it lists. Return any whose name or id is another's."""
    wanted = {device.name: device for device in listed}
    facts, names, refused = store.device_facts.all(), store.enrolment.names(), []
    own = {name for name, one in facts.items() if one.source == source and not one.removed}
    for identity, name in names.items():
        if name in own and name not in wanted:
            unenrol(store, name)
        elif name in own and wanted[name].id != identity:
            unenrol(store, name, [identity])
    names, before = store.enrolment.names(), devices_named(store, wanted)
    for name, device in wanted.items():
        is_new = device.id not in names and name not in names.values()
        if not is_new and names.get(device.id) != name:
            refused.append(name)
            continue
        old = before[name].facts if name in before else Facts()
        new = redescribed(name, old, Description())
        new = new.model_copy(update={"kind": device.kind, "source": source})
        if is_new or (name in own and old != new):
            store.device_facts.put({name: new})
        if is_new:
            store.enrolment.add([(name, device.id)])
            names[device.id] = name
            if name in before:
                log.info("from %s: %s", source, _change(before[name], [device.id], new))
    return refused
