"""Saying what devices are, and listing them."""

from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from radiofix_schemas.errors import RadiofixError
from radiofix_schemas.groups import Description, DeviceKind, own_groups
from radiofix_schemas.names import check_name
from radiofix_store import Store
from radiofix_store.tables.devices import Facts


class KnownDevice(NamedTuple):
    """A device that is enrolled or has a kind or groups. One that scans has no ids."""

    name: str
    ids: list[str]
    kind: DeviceKind
    groups: tuple[str, ...]


def described(store: Store, descriptions: Mapping[str, Description]) -> dict[str, Facts]:
    """The facts that some devices would have, or an error. Nothing is stored."""
    known, enrolled, facts = store.device_facts.all(), {*store.enrolment.names().values()}, {}
    for name, (kind, groups) in descriptions.items():
        old = known.get(check_name(name, "device"), Facts())
        source = old.source if name in enrolled else None
        if source and kind not in (None, old.kind):
            raise RadiofixError(f"{name} was enrolled by {source}, so change it there")
        own = old.groups if groups is None else own_groups(groups)
        former = tuple(sorted({*old.former, *old.groups} - {*own}))
        facts[name] = Facts(kind=kind or old.kind, groups=own, former=former, source=source)
    return facts


def describe(store: Store, descriptions: Mapping[str, Description]) -> None:
    """Set the kinds and groups of all these devices, or of none."""
    store.device_facts.put(described(store, descriptions))


def known_devices(store: Store) -> list[KnownDevice]:
    """Every known device, sorted by name."""
    ids, facts = defaultdict(list), store.device_facts.all()
    for identity, name in sorted(store.enrolment.names().items()):
        ids[name].append(identity)
    names = sorted({*ids, *(name for name, one in facts.items() if not one.removed)})
    pairs = ((name, facts.get(name, Facts())) for name in names)
    return [KnownDevice(name, ids[name], one.kind, one.groups) for name, one in pairs]
