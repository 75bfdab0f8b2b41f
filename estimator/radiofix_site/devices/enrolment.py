"""Choosing which of the devices that receivers hear are tracked."""

from collections.abc import Iterable, Mapping

from radiofix_schemas.errors import RadiofixError
from radiofix_schemas.groups import Description
from radiofix_schemas.identities import check_device_id, device_id, is_device_id
from radiofix_schemas.messages import EnrolledDevice
from radiofix_site.devices.groups import described
from radiofix_store import Store
from radiofix_store.tables.devices import Facts


class NotEnrolledError(RadiofixError):
    """There is no such tag."""


def enrol(
    store: Store,
    pairs: Iterable[tuple[str, str]],
    descriptions: Mapping[str, Description] | None = None,
    *,
    exact: bool = False,
) -> None:
    """Enrol all (name, id) pairs, or none. Unless `exact`, an id that looks mistyped is refused.

    Ids are normalised, and an `irk:` key is hashed. The `descriptions` are stored with them.
    """
    spelt = [(name, (device_id if exact else check_device_id)(text)) for name, text in pairs]
    for name, identity in () if exact else spelt:
        if is_device_id(name) and not is_device_id(identity):
            raise RadiofixError(
                f"the name looks like an id, and the id {identity!r} like a name: swap them",
                hint="if they are right, pass --exact",
            )
    facts = described(store, {name: Description() for name, _ in spelt} | dict(descriptions or {}))
    names = store.enrolment.names()
    for name, identity in spelt:
        if (source := facts[name].source) and names.get(identity) != name:
            raise RadiofixError(f"{name} was enrolled by {source}, so change it there")
    store.enrolment.add(spelt)
    store.device_facts.put(facts)


def follow_source(store: Store, source: str, listed: Iterable[EnrolledDevice]) -> list[str]:
    """Make a source's devices those that it lists. Return any whose name or id is another's."""
    facts, wanted = store.device_facts.all(), {device.name: device for device in listed}
    own = {name for name, one in facts.items() if one.source == source and not one.removed}
    ids = {name: identity for identity, name in store.enrolment.names().items()}
    for name in own & ids.keys():
        if name not in wanted or wanted[name].id != ids[name]:
            unenrol(store, name)
    names, refused = store.enrolment.names(), []
    for name, device in wanted.items():
        is_new = device.id not in names and name not in names.values()
        if not is_new and names.get(device.id) != name:
            refused.append(name)
            continue
        old = facts.get(name, Facts())
        new = Facts(kind=device.kind, groups=old.groups, former=old.former, source=source)
        if is_new or (name in own and old != new):
            store.device_facts.put({name: new})
        if is_new:
            store.enrolment.add([(name, device.id)])
            names[device.id] = name
    return refused


def unenrol(store: Store, name: str) -> None:
    """Stop tracking a tag, or a name that was only given a kind or groups. History stays."""
    known = store.device_facts.all()
    facts = known.get(name, Facts())
    only_named = name in known and not facts.removed and not store.tracks.get(name)
    if not (store.enrolment.remove(name) or only_named):
        raise NotEnrolledError(f"{name!r} is not enrolled", hint="see `radiofix device list`")
    store.device_facts.put({name: facts.model_copy(update={"removed": True})})
