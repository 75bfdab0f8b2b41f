"""The room that each receiver is in."""

import json
from collections.abc import Mapping
from typing import Literal, NamedTuple, get_args

from radiofix_schemas.names import label, transmitter_id
from radiofix_store.backends.base import KeyValueStore, TableKey
from radiofix_store.names.register import Register
from radiofix_store.names.scope import Source
from radiofix_store.tables.register import Cells, NamedRole, Names
from radiofix_store.tables.site import SiteDescription

# By `ORIGIN/RECEIVER`: the ids of a floor and a room and then the room as it was given, as JSON.
TABLE = "receiver_places"

Origin = Literal["name", "area", "set"]
"""A node's own name, the room that it reports, or a person's word. A later one overrules."""


class ReceiverRoom(NamedTuple):
    """A room, and how it is known."""

    room: str | None
    origin: Origin


class ReceiverRooms(NamedRole):
    """What receivers have said stays while they are offline."""

    backed_up = (TABLE,)

    def __init__(self, kv: KeyValueStore, names: Names, site: SiteDescription) -> None:
        super().__init__(kv, names)
        self._site = site

    def all(self) -> dict[str, ReceiverRoom]:
        """By receiver."""
        return {receiver: room for receiver, (_, room) in self.with_floors().items()}

    def with_floors(self) -> dict[str, tuple[str | None, ReceiverRoom]]:
        """Likewise, with each room's floor: the receiver's own, if it has been placed on one."""
        stored = [(key.split("/", 1), json.loads(text)) for key, text in self._kv.items(TABLE)]
        register, placed, found = self._names.get(), self._floors() if stored else {}, {}
        for origin in get_args(Origin):
            for (_, receiver), (floor, room, _) in (one for one in stored if one[0][0] == origin):
                at, name = register.name(floor, room)
                if room and (own := placed.get(receiver, at)) != at:
                    at, name = own, register.on_floor(own, floor, room)
                found[receiver] = at, ReceiverRoom(name, origin)
        return found

    def put(self, receiver: str, room: str | None, floor: str | None = None) -> None:
        """Overrule whatever a receiver says. None is no room, as for one in a garden."""
        floors = ({transmitter_id(receiver): floor} if floor else {}) | self._floors()
        self._names.write(lambda draft: self.setting({receiver: room}, floors, draft))

    @staticmethod
    def setting(
        rooms: Mapping[str, str | None], floors: Mapping[str, str], draft: Register
    ) -> Cells:
        """What `put` writes, for receivers that stand on these floors."""
        spelt = {transmitter_id(one): room and label(room) for one, room in rooms.items()}
        return {
            (TABLE, f"set/{one}"): entered(draft, floors.get(one), room, "word")
            for one, room in spelt.items()
        }

    def reset(self, receiver: str) -> bool:
        """Forget a receiver's room until it next reports one. False if it had none."""
        known = transmitter_id(receiver) in self.all()
        keys = (f"{origin}/{transmitter_id(receiver)}" for origin in get_args(Origin))
        self._kv.write({(TABLE, key): None for key in keys})
        return known

    def note(self, reported: Mapping[str, ReceiverRoom]) -> None:
        """Store what receivers say of themselves, where it is news.

        So one that goes on saying `kitchen` stays in that room, whatever it is renamed to.
        """
        said = {key: json.loads(text)[-1] for key, text in self._kv.items(TABLE)}
        says = {
            f"{origin}/{receiver}": room if room and origin == own else None
            for receiver, (room, own) in reported.items()
            for origin in ("name", "area")
        }

        def change(draft: Register) -> dict[TableKey, bytes | None]:
            return {(TABLE, k): entered(draft, None, r) if r else None for k, r in news.items()}

        if news := {key: room for key, room in says.items() if said.get(key) != room}:
            self._names.write(change)

    def _floors(self) -> dict[str, str]:
        return self._site.get().transmitter_floors()


def entered(
    draft: Register, floor: str | None, room: str | None, source: Source = "guess"
) -> bytes:
    """A receiver's room as it is stored."""
    return json.dumps([*draft.enter(floor if room else None, room, source), room]).encode()
