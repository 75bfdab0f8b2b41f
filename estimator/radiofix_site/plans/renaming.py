"""Renaming a floor, a room, a zone or a device. Each is one write of the site's register."""

from collections.abc import Collection

from radiofix_schemas.errors import RadiofixError, unknown
from radiofix_schemas.names import label, name_key
from radiofix_site.modelling.models import ActiveModels
from radiofix_store import Store
from radiofix_store.names.register import Place, Register


def rename_floor(store: Store, old: str, new: str) -> None:
    """A drawn floor that takes the name of a surveyed one is thereby matched with it."""

    def change(draft: Register) -> None:
        known = [{floor for floor, _ in places if floor} for places in _places(store)]
        draft.floors.rename(*_checked("floor", old, label(new), *known))

    store.names.write(change)


def rename_room(store: Store, floor: str | None, old: str, new: str) -> None:
    """Likewise for a room or zone, drawn or not. With no `floor`, no other may have that name."""

    def change(draft: Register) -> None:
        every, key = _places(store), name_key(label(old))
        having = {at for places in every for at, room in places if name_key(room or "") == key}
        on: set[str | None]
        if floor is not None:
            on = {_spelt("floor", floor, {at for places in every for at, _ in places if at})}
        elif len(having) > 1:
            raise RadiofixError(f"{len(having)} floors have a {old}", hint="name one with --floor")
        else:
            on = {*having} or {at for places in every for at, _ in places}
        known = [{room for at, room in places if room and at in on} for places in every]
        names = _checked("room", old, label(new), *known)
        draft.rename_room(on.pop(), *names, only=len(having) == 1)

    store.names.write(change)


def _places(store: Store) -> tuple[set[Place], set[Place], set[Place]]:
    """The floors and rooms that are drawn, that are surveyed, and that only receivers tell of."""
    site = store.site.get()
    surveyed = {(frame.floor, frame.room) for _, frame in store.surveys.scans()}
    # A zone counts as both, since it is never the outline of a surveyed room.
    surveyed.update((floor.name, zone.name) for floor in site.floors for zone in floor.zones)
    guessed = {(floor, room) for floor, (room, _) in store.receiver_rooms.with_floors().values()}
    for model in ActiveModels(store).all().values():
        for (at, room), source in model.labels.items():
            (guessed if source == "guess" else surveyed).add((at or None, room or None))
    return {*site.places()}, surveyed, guessed


def _checked(
    what: str, old: str, new: str, drawn: set[str], surveyed: set[str], guessed: set[str]
) -> tuple[str, str]:
    """Both names. Two that are drawn, or two that are surveyed, never become one."""
    old = _spelt(what, old, drawn | surveyed | guessed)
    if old == new:
        raise RadiofixError(f"that {what} is named {new!r} already")
    for names in drawn, surveyed:
        if old in names and name_key(new) in map(name_key, names - {old}):
            raise RadiofixError(f"there is a {what} named {new!r} already")
    return old, new


def _spelt(what: str, name: str, known: Collection[str]) -> str:
    alike = [one for one in known if name_key(one) == name_key(label(name))]
    if not alike:
        raise unknown(what, name, known)
    return name if name in alike else alike[0]
