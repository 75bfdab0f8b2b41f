"""Refusing a name that neither the site nor its history has."""

from collections.abc import Collection, Iterator, Sequence

from radiofix_schemas.errors import UnknownNameError, unknown
from radiofix_schemas.limits import MAX_TIME
from radiofix_store import Store
from radiofix_store.history.records import ZoneKey
from radiofix_store.history.usage import EVERYONE, columns


def check_group(store: Store, group: str | None) -> None:
    """Refuse a group that no device is in or has been in, unless it has usage."""
    try:
        store.device_facts.membership().check(group)
    except UnknownNameError:
        if not any(store.history.usage(group or EVERYONE, 0, MAX_TIME)):
            raise


def areas_named(store: Store, zones: Sequence[str], floor: str | None) -> set[ZoneKey]:
    """The rooms and zones with these names, or else all, on one floor or on any.

    A name may be `FLOOR/NAME`. What the site no longer has is known for as long as its usage is.
    """
    from radiofix_site.modelling.models import ActiveModels
    from radiofix_site.reports.areas import Areas

    areas = {*Areas(store, ActiveModels(store)).keys, *_areas_in_history(store)}
    if floor is not None:
        floors = {one.name for one in store.site.get().floors} | {f for f, _ in areas if f}
        if floor not in floors:
            raise unknown("floor", floor, floors)
        areas = {key for key in areas if key[0] == floor}
    return _among(areas, zones) if zones else areas


def _among(areas: Collection[ZoneKey], names: Sequence[str]) -> set[ZoneKey]:
    named: dict[str, list[ZoneKey]] = {}
    for floor, name in areas:
        for spelling in (name, f"{floor}/{name}") if floor else (name,):
            named.setdefault(spelling, []).append((floor, name))
    for name in names:
        if name not in named:
            raise unknown("room or zone", name, named if "/" in name else (key[1] for key in areas))
    return {key for name in names for key in named[name]}


def _areas_in_history(store: Store) -> Iterator[ZoneKey]:
    for block in store.history.usage(EVERYONE, 0, MAX_TIME):
        yield from columns(block)[0]
