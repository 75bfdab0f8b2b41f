"""What devices are: a name, a kind and groups, whether they scan, have addresses, or both."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from typing import NamedTuple

from radiofix_schemas.device_fields import MAX_FIELDS, field_name, field_value
from radiofix_schemas.errors import RadiofixError, UnknownNameError, unknown
from radiofix_schemas.groups import Description, DeviceKind, own_groups
from radiofix_schemas.names import check_name
from radiofix_store import DeviceState, Store
from radiofix_store.tables.devices import Facts


class KnownDevice(NamedTuple):
    """A device that is enrolled or has a kind or groups. One that only scans has no ids."""

    name: str
    ids: list[str]
    kind: DeviceKind
    groups: tuple[str, ...]


class Device(NamedTuple):
    """All that has one name."""

    name: str
    ids: list[str]
    facts: Facts
    scans: bool

    def in_words(self) -> str:
        """As `an asset in icu, with the address badge-12`."""
        ways = ["scans of its own"] * self.scans + [addresses(self.ids)] * bool(self.ids)
        return what_it_is(self.facts) + (f", with {' and '.join(ways)}" if ways else "")


def what_it_is(facts: Facts) -> str:
    """As `an asset in icu, pumps`."""
    kind = "an asset" if facts.kind == "asset" else "a person"
    return f"{kind} in {', '.join(facts.groups)}" if facts.groups else kind


def addresses(ids: list[str]) -> str:
    """As `the address badge-12`."""
    return f"the address{'es' * (len(ids) > 1)} {', '.join(ids)}"


def _scans(state: DeviceState | None) -> bool:
    """Whether it has sent scans or fixes of its own: receivers' reports leave no checksum."""
    return bool(state and (state.ordering.t or state.ordering.checksum))


def current_facts(store: Store) -> dict[str, Facts]:
    """By device. One that was stopped is tracked again once it sends scans of its own."""
    facts = store.device_facts.all()
    stopped = store.tracks.some([name for name, one in facts.items() if one.removed])
    back = (name for name, state in stopped if _scans(state))
    return facts | {name: facts[name].model_copy(update={"removed": False}) for name in back}


def devices_named(store: Store, names: Collection[str]) -> dict[str, Device]:
    """Those of these names that are in use, or were until they were stopped."""
    ids, facts, states = _ids(store), current_facts(store), dict(store.tracks.some(list(names)))
    return {
        name: Device(name, ids.get(name, []), facts.get(name, Facts()), _scans(states.get(name)))
        for name in names
        if name in ids or name in facts or name in states
    }


def tracked_device(store: Store, name: str) -> Device:
    """The device of that name, unless there is none or it was stopped."""
    if (device := devices_named(store, [name]).get(name)) is None:
        located = (one for one, _ in store.tracks.table.items())
        raise unknown("device", name, {*(one.name for one in known_devices(store)), *located})
    if device.facts.removed:
        raise UnknownNameError(f"{name} is no longer tracked")
    return device


def redescribed(name: str, old: Facts, description: Description) -> Facts:
    """A device's facts after a change. One that was stopped does not get its groups back."""
    check_name(name, "device")
    kind, groups, _ = description
    source = None if old.removed else old.source
    if source and kind not in (None, old.kind):
        raise RadiofixError(f"{name} was enrolled by {source}, so change it there")
    kept = () if old.removed else old.groups
    own = kept if groups is None else own_groups(groups)
    former = tuple(sorted({*old.former, *old.groups} - {*own}))
    return Facts(kind=kind or old.kind, groups=own, former=former, source=source)


def changed_fields(
    store: Store, descriptions: Mapping[str, Description]
) -> dict[str, dict[str, str]]:
    """All the free fields of each device whose description changes any."""
    given = {device: one.fields for device, one in descriptions.items() if one.fields}
    before, changed = store.device_facts.fields() if given else {}, {}
    names = {text: field_name(text) for text in {text for own in given.values() for text in own}}
    for device, own in given.items():
        old = before.get(device, {})
        new = old | {names[text]: field_value(names[text], value) for text, value in own.items()}
        new = {name: value for name, value in new.items() if value}
        if len(new) > MAX_FIELDS:
            raise RadiofixError(
                f"{device} would have {len(new)} fields, and a device can have {MAX_FIELDS}"
            )
        if new != old:
            changed[device] = new
    return changed


def describe(store: Store, descriptions: Mapping[str, Description]) -> dict[str, Facts]:
    """Describe all these devices, or none. Those that are new are added."""
    old = current_facts(store)
    new = {
        name: redescribed(name, old.get(name, Facts()), description)
        for name, description in descriptions.items()
    }
    store.device_facts.put(new, changed_fields(store, descriptions))
    return new


def edit_device(store: Store, name: str, description: Description, *, new: bool = False) -> Facts:
    """Describe one device. A name that no device has is refused, unless `new`."""
    if not new:
        tracked_device(store, name)
    return describe(store, {name: description})[name]


def known_devices(store: Store) -> list[KnownDevice]:
    """Every known device, sorted by name."""
    ids, facts = _ids(store), current_facts(store)
    names = sorted({*ids, *(name for name, one in facts.items() if not one.removed)})
    pairs = ((name, facts.get(name, Facts())) for name in names)
    return [KnownDevice(name, ids.get(name, []), one.kind, one.groups) for name, one in pairs]


def _ids(store: Store) -> dict[str, list[str]]:
    ids = defaultdict(list)
    for identity, name in sorted(store.enrolment.names().items()):
        ids[name].append(identity)
    return dict(ids)
