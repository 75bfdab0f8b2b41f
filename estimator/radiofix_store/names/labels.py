"""The same documents and messages with ids in place of names, or names in place of ids."""

from collections.abc import Collection
from typing import Any

from msgspec import json

from radiofix_schemas.prior import Prior
from radiofix_schemas.rules import Rule
from radiofix_schemas.site import Area, Floor, Site
from radiofix_store.names.register import Place, Register, Relabel
from radiofix_store.names.scope import SEPARATOR

Document = dict[str, Any]

_NUMBERED = json.encode(SEPARATOR).strip(b'"')  # in an id that a restored register may lack
_MOVED = "moved to "  # begins an event's reason, which ends with a room


def relabel_site(site: Site, relabel: Relabel) -> Site:
    """A description. It is not validated, since an id need not be a valid name."""

    def floor(one: Floor) -> Floor:
        def areas(own: list[Area]) -> list[Area]:
            return [a.model_copy(update={"name": relabel(one.name, a.name)[1]}) for a in own]

        name = relabel(one.name, None)[0]
        return one.model_copy(
            update={"name": name, "rooms": areas(one.rooms), "zones": areas(one.zones)}
        )

    return site.model_copy(update={"floors": [floor(one) for one in site.floors]})


def name_site(site: Document, register: Register) -> Document:
    """A stored description, before it is validated."""
    for floor in site.get("floors", ()):
        for area in (*floor.get("rooms", ()), *floor.get("zones", ())):
            area["name"] = register.name(floor["name"], area["name"])[1]
        floor["name"] = register.floors.name(floor["name"])
    return site


def reference_id(register: Register, floor: str | None, room: str | None) -> Place:
    """The ids of a rule's or a prior's place, where no floor means any."""
    return register.id(floor, room) if floor else (None, room and register.anywhere.id(room))


def reference_name(register: Register, floor: str | None, room: str | None) -> Place:
    """The other way."""
    return register.name(floor, room) if floor else (None, room and register.anywhere.name(room))


def identify_rule(rule: Rule, register: Register) -> Rule:
    """A rule as it is stored."""
    floor, zone = reference_id(register, rule.floor, rule.zone)
    name, device = register.rules.id(rule.name), rule.device and register.devices.id(rule.device)
    return rule.model_copy(update={"name": name, "device": device, "floor": floor, "zone": zone})


def name_rule(rule: Document, register: Register) -> Rule:
    """A stored rule."""
    floor, zone = reference_name(register, rule.get("floor"), rule.get("zone"))
    device = (device := rule.get("device")) and register.devices.name(device)
    name = register.rules.name(rule["name"])
    return Rule.model_validate(
        rule | {"name": name, "device": device, "floor": floor, "zone": zone}
    )


def relabel_prior(prior: Document, relabel: Relabel) -> Document:
    """A prior's JSON."""
    for part in prior["rooms"]:
        part["floor"], part["room"] = relabel(part["floor"], part["room"])
    for part in prior["places"]:
        part["floor"] = relabel(part["floor"], None)[0]
    return prior


def locating_prior(prior: Prior, register: Register, floors: Collection[str]) -> Prior:
    """A prior in ids. A room of any floor has another id on each of the models' `floors`."""
    rooms = tuple(
        part.model_copy(update={"floor": floor or "", "room": room})
        for part in prior.rooms
        for floor, room in (register.id(at, part.room) for at in _one_or(part.floor, floors))
    )
    places = tuple(
        part.model_copy(update={"floor": register.id(part.floor, None)[0]}) for part in prior.places
    )
    return prior.model_copy(update={"rooms": rooms, "places": places})


def name_message(message: Document, register: Register) -> Document:
    """A location, state or event. A position that names no floor and no room stays so."""
    message["device"] = register.devices.name(message["device"])
    if (reason := message.get("reason", "")).startswith(_MOVED):
        room = register.room_name(message["floor"], reason.removeprefix(_MOVED))
        message["reason"] = f"{_MOVED}{room}"
    parts = [(message, "zone" if "zone" in message else "room"), (message.get("scan"), "room")]
    parts += ((one, "room") for key in ("floors", "rooms") for one in message.get(key, ()))
    parts += ((one, "name") for one in message.get("zones", ()))
    for part, key in parts:
        if part and (part.get("floor") or part.get(key)):
            part["floor"], room = register.name(part.get("floor"), part.get(key))
            if room:
                part[key] = room
    return message


def name_json(message: bytes, register: Register) -> bytes:
    """The same, packed."""
    if not message or (register.is_plain and _NUMBERED not in message):
        return message
    return json.encode(name_message(json.decode(message), register))


def _one_or(floor: str | None, floors: Collection[str]) -> Collection[str]:
    return [floor] if floor else floors
