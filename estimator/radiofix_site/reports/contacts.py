"""Who has shared rooms with a device, or been in a room, and for how long.

A device is where its room is. Only while it is in no room is it where its zones are, since a zone
may be a corner of a room, which would count twice, or a whole ward, which is no contact.
"""

import io
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

from radiofix_schemas.spreadsheet import write_csv
from radiofix_site.devices.known import check_device
from radiofix_site.reports.exports import check_period, iso_time, stays_in
from radiofix_site.reports.names import areas_named
from radiofix_store import Store
from radiofix_store.history.records import Stay, ZoneKey
from radiofix_store.history.stays import by_device
from radiofix_store.history.times import Times
from radiofix_store.tables.models import KINDS

HEADER = ("device", "minutes", "first", "last", "rooms")
# In order of precedence. History does not say whether an area that is gone was a room or a zone.
_ROOM, _GONE, _ZONE = range(3)


class Contact(NamedTuple):
    """A device that was with another, or in a room. Times are Unix seconds."""

    device: str
    seconds: float
    first: float
    last: float
    rooms: list[tuple[str | None, str, float]]  # floor, name and seconds; the longest first


def contacts(
    store: Store, device: str, since: float, until: float, *, minutes: float = 0.0
) -> list[Contact]:
    """Those with at least so many `minutes` in all, the longest first."""
    check_period(since, until)
    check_device(store, device)
    ranks = _ranks(store)

    def rank(key: ZoneKey) -> int:
        return ranks.get(key, _GONE)

    if not (own := _places(list(store.history.stays(device, since, until)), rank)):
        return []
    # At these times, another device's stay in an area of a higher rank means that it is elsewhere.
    doubtful = [
        Times(one for key, times in own.items() if rank(key) > level for one in times)
        for level in (_ROOM, _GONE, _ZONE)
    ]

    def wanted(floor: str | None, zone: str) -> Times:
        return Times([*own.get((floor, zone), ()), *doubtful[rank((floor, zone))]])

    first, last = min(t.starts[0] for t in own.values()), max(t.ends[-1] for t in own.values())
    found = (
        _contact(other, _shared(own, _places(stays, rank)))
        for other, stays in by_device(store.history.stays_in(wanted, first, last)).items()
        if other != device
    )
    return _longest_first(found, minutes)


def occupants(
    store: Store, zones: Sequence[str], floor: str | None, since: float, until: float
) -> list[Contact]:
    """Who was in some rooms or zones, the longest first. See `areas_named` for their names."""
    check_period(since, until)
    areas = areas_named(store, zones, floor)
    stays = (s for s in stays_in(store, None, areas, since, until) if (s.floor, s.zone) in areas)
    return _longest_first(
        _contact(device, _places(own, lambda _: _ROOM)) for device, own in by_device(stays).items()
    )


def as_csv(found: Iterable[Contact]) -> str:
    """A row for each. A room is `FLOOR/NAME` if it has a floor."""
    text = io.StringIO()
    write_csv(text, [HEADER])
    for device, seconds, first, last, rooms in found:
        names = "; ".join(f"{floor}/{name}" if floor else name for floor, name, _ in rooms)
        write_csv(text, [(device, round(seconds / 60, 2), iso_time(first), iso_time(last), names)])
    return text.getvalue()


def _ranks(store: Store) -> dict[ZoneKey, int]:
    """Of the areas that the site has now. It loads no model, which would take half a second."""
    register, ranks = store.names.get(), dict[ZoneKey, int]()
    for model in (one for kind in KINDS for one in store.models.activations(kind)[:1]):
        ids = (store.models.ids(model) or {}).values()
        ranks |= {register.zone(floor, room): _ROOM for floor, room in ids if room}
    for floor in store.site.get().floors:
        ranks |= {(floor.name, room.name): _ROOM for room in floor.rooms}
        ranks |= {(floor.name, zone.name): _ZONE for zone in floor.zones}
    return ranks


def _places(stays: Sequence[Stay], rank: Callable[[ZoneKey], int]) -> dict[ZoneKey, Times]:
    """When one device was in each area, and in none of a higher rank."""
    by_area = defaultdict(list)
    for _, floor, zone, since, until, _ in stays:
        by_area[floor, zone].append((since, until))
    places: dict[ZoneKey, Times] = {}
    for level in sorted({*map(rank, by_area)}):
        taken = Times(one for times in places.values() for one in times)
        for key in (key for key in by_area if rank(key) == level):
            places[key] = Times(part for one in by_area[key] for part in taken.outside(*one))
    return {key: times for key, times in places.items() if times}


def _shared(own: Mapping[ZoneKey, Times], others: Mapping[ZoneKey, Times]) -> dict[ZoneKey, Times]:
    return {
        key: Times(part for one in others[key] for part in own[key].inside(*one))
        for key in own.keys() & others.keys()
    }


def _longest_first(found: Iterable[Contact | None], minutes: float = 0.0) -> list[Contact]:
    enough = (one for one in found if one and one.seconds >= round(60 * minutes, 3))
    return sorted(enough, key=lambda one: (-one.seconds, one.device))


def _contact(device: str, shared: Mapping[ZoneKey, Times]) -> Contact | None:
    whole = Times(one for times in shared.values() for one in times)
    if not whole:
        return None
    rooms = [(*key, times.seconds()) for key, times in shared.items() if times]
    rooms.sort(key=lambda room: (-room[2], room[0] or "", room[1]))
    return Contact(device, whole.seconds(), whole.starts[0], whole.ends[-1], rooms)
