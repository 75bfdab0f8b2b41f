"""The list of a site's devices, with their batteries and free fields."""

from collections.abc import Sequence
from typing import NamedTuple

from radiofix_schemas.groups import DeviceKind
from radiofix_schemas.spreadsheet import Cells
from radiofix_site.devices.groups import KnownDevice, current_facts, known_devices
from radiofix_store import Store


class Listed(NamedTuple):
    """A device. Its battery is as it last told it."""

    name: str
    ids: list[str]
    kind: DeviceKind
    groups: tuple[str, ...]
    battery: float | None  # per cent
    voltage: float | None
    fields: dict[str, str]


def inventory(store: Store) -> list[Listed]:
    """By name, every known device and any other that has told its battery."""
    charges = {name: state.charge() for name, state in store.tracks.all() if state.battery}
    devices = {one.name: one for one in known_devices(store)}
    others = charges.keys() - devices.keys() - current_facts(store).keys()  # those were stopped
    devices |= {name: KnownDevice(name, [], "person", ()) for name in others}
    fields = store.device_facts.fields()
    return [
        Listed(*devices[name], *charges.get(name, (None, None)), fields.get(name, {}))
        for name in sorted(devices)
    ]


def as_table(devices: Sequence[Listed]) -> list[Cells]:
    """A header, and a row for each address. Columns that would say nothing are left out."""
    measures = [
        name
        for name in ("battery", "voltage")
        if any(getattr(one, name) is not None for one in devices)
    ]
    fields = sorted({name for one in devices for name in one.fields})
    rows: list[Cells] = [("name", "id", "kind", "groups", *measures, *fields)]
    for one in devices:
        charge = (f"{at:g}" if (at := getattr(one, name)) is not None else "" for name in measures)
        rest = [one.kind, ";".join(one.groups), *charge, *map(one.fields.get, fields)]
        rows += ((one.name, identity, *rest) for identity in one.ids or [""])
    is_plain = all(one.ids and one.kind == "person" and not one.groups for one in devices)
    return [row[:2] for row in rows] if is_plain and not (measures or fields) else rows
