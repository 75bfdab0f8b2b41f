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
    store.enrolment.add(spelt)
    facts = store.device_facts.all()
    for name in facts.keys() & dict(spelt) if kind is None else dict(spelt):
        store.device_facts.put(name, Facts(kind=kind or facts[name].kind))


def follow_source(store: Store, source: str, listed: Iterable[EnrolledDevice]) -> None:
    """Make a source's devices those that it lists. What others have enrolled is left as it is."""
    facts, names = store.device_facts.all(), store.enrolment.names()
    own = {name for name, one in facts.items() if one.source == source}
    wanted = {device.name: device for device in listed}
    for identity, name in list(names.items()):
        if name in own and (name not in wanted or wanted[name].id != identity):
            store.enrolment.remove(name)
            names = {other: of for other, of in names.items() if of != name}
    for name, device in wanted.items():
        identity = device.id
        if names.get(identity, name) != name:
            continue
        new = Facts(kind=device.kind, source=source)
        if (name in own or name not in names.values()) and facts.get(name) != new:
            store.device_facts.put(name, new)
        if identity not in names:
            store.enrolment.add([(name, identity)])
            names[identity] = name


def unenrol(store: Store, name: str) -> None:
    """Stop tracking a tag. Its history stays."""
    if not store.enrolment.remove(name):
        raise NotEnrolledError(f"{name!r} is not enrolled", hint="see `radiofix device list`")
