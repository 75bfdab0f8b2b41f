"""A site's register of floors, rooms, zones, rules and devices. No I/O happens here."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cached_property, lru_cache
from typing import Self

import msgspec

from radiofix_schemas.names import name_key, room_key
from radiofix_schemas.site import Site
from radiofix_schemas.versions import upgrade
from radiofix_store.names.scope import Entry, Scope, Source, first_name

VERSION = 1
NO_FLOOR = ""  # the id of the floor of whatever was stored with none
_REMEMBERED = 50_000  # places, since a worker names several in each location
_NO_ROOMS = Scope()

Place = tuple[str | None, str | None]
"""A floor, and a room or zone on it."""
Relabel = Callable[[str | None, str | None], Place]


class _Stored(msgspec.Struct):
    v: int = VERSION
    floors: list[Entry] = []
    rooms: dict[str, list[Entry]] = {}
    anywhere: list[Entry] = []
    rules: list[Entry] = []
    devices: list[Entry] = []
    home: str | None = None
    mapped: bool = False


class Register:
    """Floors and rooms are the same in any letter case. Only a `draft` may be changed."""

    def __init__(self, stored: _Stored | None = None, *, draft: bool = False) -> None:
        stored, self._is_draft = stored or _Stored(), draft
        self.floors = Scope(stored.floors, name_key)
        self._rooms = {floor: Scope(own, name_key) for floor, own in stored.rooms.items()}
        self.anywhere = Scope(stored.anywhere, name_key)
        """The rooms of rules and priors that name no floor, and so mean every room of a name."""
        self.rules, self.devices = Scope(stored.rules), Scope(stored.devices)
        self._home = stored.home  # the id of the floor that was drawn first
        self._mapped = stored.mapped  # whether coordinates have been stored with no floor
        self._shown = self._show if draft else lru_cache(_REMEMBERED)(self._show)

    @classmethod
    def unpack(cls, packed: bytes | None, *, draft: bool = False) -> Self:
        """A stored one, or else an empty one."""
        document = msgspec.json.decode(packed or b'{"v":%d}' % VERSION)
        document = upgrade(document, document["v"], VERSION, {}, "the site's register")
        return cls(msgspec.convert(document, _Stored), draft=draft)

    def pack(self) -> bytes:
        """As it is stored."""
        rooms = {floor: own.entries for floor, own in self._rooms.items() if own.entries}
        floors, anywhere, rules, devices = (
            one.entries for one in (self.floors, self.anywhere, self.rules, self.devices)
        )
        stored = _Stored(VERSION, floors, rooms, anywhere, rules, devices, self._home, self._mapped)
        return msgspec.json.encode(stored)

    def rooms(self, floor: str | None) -> Scope:
        """The rooms and zones of a floor, by its id."""
        floor = entry.id if (entry := self.floors.entry(floor or NO_FLOOR)) else floor or NO_FLOOR
        if self._is_draft and floor not in self._rooms:
            self._rooms[floor] = Scope((), name_key)
        return self._rooms.get(floor) or _NO_ROOMS

    def name(self, floor: str | None, room: str | None, *, mapped: bool = False) -> Place:
        """What the ids of a place are shown as.

        With no floor, a room that is known by name alone is wherever the site has such a room,
        and one that is `mapped` is on the floor that was drawn first.
        """
        return self._shown(floor, room, mapped=mapped)

    def _show(self, floor: str | None, room: str | None, *, mapped: bool) -> Place:
        own = self.rooms(floor)
        at = self.floors.name(floor) if floor else self._home and self.floors.name(self._home)
        if not room:
            return at, None
        name, source = own.name(room), entry.source if (entry := own.entry(room)) else "survey"
        if not (floor or mapped or source == "map") and (found := self._namesake(name, source)):
            return found
        return at, entry.name if (entry := self._rooms_of(at).find(name)) else name

    def zone(self, floor: str | None, zone: str) -> tuple[str | None, str]:
        """`name`, for a place that is sure to have a room or zone."""
        floor, name = self.name(floor, zone)
        return floor, name or zone

    def id(self, floor: str | None, room: str | None) -> Place:
        """The ids that stand for a place."""
        return floor and self.floors.id(floor), room and self._rooms_of(floor).id(room)

    def first_id(self, floor: str | None, room: str) -> tuple[str | None, str]:
        """Likewise, but a room that was known before it had a floor keeps the id of that time."""
        loose = self._loose(floor, room)
        if loose and loose.early:
            return None, loose.id
        if respelt := self._early_ids.get((floor, room)):
            return None, respelt
        return self.id(floor, None)[0], self._rooms_of(floor).id(room)

    def now(self, floor: str | None, room: str | None) -> Place:
        """What has become of names that were written down earlier, in a file or on a device."""
        floor = floor and self.floors.now(floor)
        return floor, room and (
            room if self._loose(floor, room) else self._rooms_of(floor).now(room)
        )

    def on_floor(self, floor: str | None, was: str | None, room: str) -> str | None:
        """The name of a receiver's room, by its ids, now that the receiver is on another floor."""
        own, name = self._rooms_of(floor), self.rooms(was).name(room)
        alike = (one for one in own.entries if room_key(first_name(one.id)) == room_key(name))
        return entry.name if (entry := own.find(name) or next(alike, None)) else name

    def is_removed(self, floor: str | None, room: str | None) -> bool:
        """Whether a room's outline was removed, so that coordinates are no longer in it."""
        entry = self.rooms(floor).entry(room) if room else None
        if not entry or entry.source != "removed":
            return False
        again = self._rooms_of(self.name(floor, room)[0]).find(entry.name)
        return not (again and again.drawn)

    def room_name(self, floor: str | None, room: str) -> str | None:
        """The name of a room that is probably on this floor, and else on another."""
        having = (at for at in (floor, *self._rooms) if self.rooms(at).entry(room))
        return self.name(next(having, floor), room)[1]

    def sender(self, name: str) -> str:
        """The id of the device that publishes under a name, which may be one it had before."""
        return self._agents.get(name) or self.devices.id(name)

    def sends_as(self, device: str) -> list[str]:
        """The names under which a device may publish, the oldest first."""
        own = self.devices.id(device)
        sends = entry.sends if (entry := self.devices.entry(own)) else ()
        return [name for name in dict.fromkeys([*sends, device]) if self.sender(name) == own]

    @cached_property
    def renamed(self) -> frozenset[tuple[int, str, str]]:
        """The ids that are not their own names, each with its scope and name."""
        scopes = [self.floors, self.devices, *self._rooms.values()]
        return frozenset(
            (key, entry.id, entry.name)
            for key, scope in enumerate(scopes)
            for entry in scope.entries
            if entry.id != entry.name
        )

    @property
    def is_plain(self) -> bool:
        """Whether nothing has been renamed, so that the ids that stand for things are names."""
        return not self.renamed

    def enter(self, floor: str | None, room: str | None, source: Source) -> Place:
        """Record a place, and return its ids."""
        floor = floor and self.floors.enter(floor, source).id
        self._mapped |= not floor and source == "map"
        if not room:
            return floor, None
        early = not floor and not self._has_room(room, source)
        entry = self.rooms(floor).enter(room, source)
        entry.early |= early
        return floor, entry.id

    def enter_label(self, floor: str, room: str, source: Source) -> Place:
        """Likewise for a model's, which may have been renamed since the model was fitted.

        A room that was surveyed with no floor stays free to move to where it is drawn.
        """
        at, name = self.now(floor or None, room or None)
        loose = self._loose(at, name) if name and source == "survey" else None
        if loose and loose.source == "survey":
            return None, loose.id
        return self.enter(at, name, source)

    def unsurvey(self, floor: str | None, room: str | None) -> None:
        """A room has lost its last scan, so it no longer tells where rooms of its name are."""
        entry = self._rooms_of(floor).find(room) if floor and room else None
        if entry and entry.source != "removed":
            entry.source = "guess"

    def describe(self, site: Site) -> None:
        """Record all that a description draws, and that it draws nothing else."""
        was = {entry.id for entry in self.floors.entries if entry.drawn}
        for scope in self.floors, *self._rooms.values():
            for entry in scope.entries:
                entry.drawn = False
        floors = self.floors.draw([floor.name for floor in site.floors])
        for id_, floor in zip(floors, site.floors, strict=True):
            self.rooms(id_).draw([area.name for area in (*floor.rooms, *floor.zones)])
        home = self._home and self.floors.id(self.floors.name(self._home))
        # Coordinates stay with their floor when it is removed, but not when it is replaced.
        if (
            not floors
            or not home
            or (home not in floors and not (self._mapped and floors[0] in was))
        ):
            self._home = next(iter(floors), None)

    def rename_room(self, floor: str | None, old: str, new: str, *, only: bool) -> None:
        """Rename a room or zone. If it is the `only` one of its name, so is that of any floor."""
        for scope, name in [*self._scopes_of(floor, old)]:
            scope.rename(name, new)
        if only:
            if name_key(new) != name_key(old):
                self.anywhere.enter(new)  # rules that had this name now go with this room too
            self.anywhere.rename(old, new)

    def remove_room(self, floor: str, room: str) -> None:
        """Take a room's name from the coordinates that were surveyed with it."""
        for scope, name in [*self._scopes_of(floor, room)]:
            for entry in scope.shown_as(name) or [scope.enter(name)]:
                entry.source = "removed"

    def _scopes_of(self, floor: str | None, room: str) -> Iterator[tuple[Scope, str]]:
        """Each scope in which a room may have an id, and its spelling there."""
        if floor:
            ids = [entry.id for entry in self.floors.shown_as(floor)] or [self.floors.id(floor)]
            yield from ((self.rooms(id_), room) for id_ in ids)
        loose = self.rooms(None)
        for name in {room, *(e.name for e in loose.entries if room_key(e.name) == room_key(room))}:
            if self.name(None, loose.id(name)) == (floor, room):
                yield loose, name

    def _loose(self, floor: str | None, room: str) -> Entry | None:
        """The entry that a room has among those that were stored with no floor."""
        entry = self.rooms(None).find(room)
        return entry if entry and self.name(None, entry.id) == (floor, room) else None

    def _has_room(self, room: str, source: Source) -> bool:
        """Whether any floor has one of this name, as its source may spell it."""
        scopes = self._rooms.values()
        if source not in ("guess", "word"):
            return any(own.find(room) for own in scopes)
        key = room_key(room)
        return any(room_key(entry.name) == key for own in scopes for entry in own.entries)

    def _rooms_of(self, floor: str | None) -> Scope:
        return self.rooms(floor and self.floors.id(floor))

    def _namesake(self, room: str, source: Source) -> Place | None:
        """A drawn one if there is any. A receiver may spell `Living room` as `living_room`."""
        alike = self._by_key.get(room_key(room), [])
        same = [place for place in alike if name_key(place[1]) == name_key(room)]
        return next(iter(same or (alike if source in ("guess", "word") else ())), None)

    @cached_property
    def _by_key(self) -> dict[str, list[tuple[str | None, str]]]:
        found = defaultdict(list)
        entries = [(floor, entry) for floor, own in self._rooms.items() for entry in own.entries]
        for floor, entry in sorted(entries, key=lambda one: (not one[1].drawn, not one[0])):
            if entry.drawn or entry.source in ("survey", "map"):
                found[room_key(entry.name)].append((self.name(floor, None)[0], entry.name))
        return found

    @cached_property
    def _early_ids(self) -> dict[Place, str]:
        early = (entry.id for entry in self.rooms(None).entries if entry.early)
        return {self.name(None, id_): id_ for id_ in reversed([*early])}

    @cached_property
    def _agents(self) -> dict[str, str]:
        return {name: entry.id for entry in self.devices.entries for name in entry.sends}
