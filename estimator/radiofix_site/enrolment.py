"""Choosing which of the devices that receivers hear are tracked."""

from collections.abc import Iterable

from radiofix_schemas.errors import RadiofixError
from radiofix_schemas.identities import check_device_id, device_id, is_device_id
from radiofix_schemas.messages import DeviceKind, EnrolledDevice
from radiofix_store import Store
from radiofix_store.devices import Facts


class NotEnrolledError(RadiofixError):
    """There is no such tag."""


def enrol(
    store: Store,
    pairs: Iterable[tuple[str, str]],
    *,
    exact: bool = False,
    kind: DeviceKind | None = None,
) -> None:
    """Enrol all (name, id) pairs, or none. Unless `exact`, an id that looks mistyped is refused.

    Ids are normalised, and an `irk:` key is hashed. With no `kind`, each device keeps its own.
    """
    spelt = [(name, (device_id if exact else check_device_id)(text)) for name, text in pairs]
    for name, identity in () if exact else spelt:
        if is_device_id(name) and not is_device_id(identity):
            raise RadiofixError(
                f"the name looks like an id, and the id {identity!r} like a name: swap them",
                hint="if they are right, pass --exact",
            )
    facts, names = store.device_facts.all(), store.enrolment.names()
    sourced = {name for name in names.values() if name in facts and facts[name].source}
    for name, identity in spelt:
        if name in sourced and (kind or names.get(identity) != name):
            raise RadiofixError(f"{name} was enrolled by {facts[name].source}, so change it there")
    store.enrolment.add(spelt)
    for name in (dict(spelt).keys() if kind else facts.keys() & dict(spelt)) - sourced:
        store.device_facts.put(name, Facts(kind=kind or facts[name].kind))


def follow_source(store: Store, source: str, listed: Iterable[EnrolledDevice]) -> list[str]:
    """Make a source's devices those that it lists. Return any whose name or id is another's."""
    facts, names = store.device_facts.all(), store.enrolment.names()
    own = {name for name, one in facts.items() if one.source == source}
    wanted, refused = {device.name: device for device in listed}, []
    for identity, name in list(names.items()):
        if name in own and (name not in wanted or wanted[name].id != identity):
            store.enrolment.remove(name)
            del names[identity]
    for name, device in wanted.items():
        is_new = device.id not in names and name not in names.values()
        if not is_new and names.get(device.id) != name:
            refused.append(name)
            continue
        new = Facts(kind=device.kind, source=source)
        if (is_new or name in own) and facts.get(name) != new:
            store.device_facts.put(name, new)
        if is_new:
            store.enrolment.add([(name, device.id)])
            names[device.id] = name
    return refused


def unenrol(store: Store, name: str) -> None:
    """Stop tracking a tag. Its history stays."""
    if not store.enrolment.remove(name):
        raise NotEnrolledError(f"{name!r} is not enrolled", hint="see `radiofix device list`")
