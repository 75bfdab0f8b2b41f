"""The room that each receiver is in."""

from collections.abc import Mapping
from typing import Literal, NamedTuple, get_args

from radiofix_schemas.names import label, transmitter_id
from radiofix_store.tables.role import Role

TABLE = "receiver_rooms"  # by `ORIGIN/RECEIVER`; empty for no room

Origin = Literal["name", "area", "set"]
"""A node's own name, the room that it reports, or a person's word. A later one overrules."""


class ReceiverRoom(NamedTuple):
    """A room, and how it is known."""

    room: str | None
    origin: Origin


class ReceiverRooms(Role):
    """What receivers have said stays while they are offline."""

    backed_up = (TABLE,)

    def all(self) -> dict[str, ReceiverRoom]:
        """By receiver."""
        stored = [(*key.split("/", 1), room.decode()) for key, room in self._kv.items(TABLE)]
        return {
            receiver: ReceiverRoom(room or None, origin)
            for origin in get_args(Origin)
            for own, receiver, room in stored
            if own == origin
        }

    def put(self, receiver: str, room: str | None) -> None:
        """Overrule whatever a receiver says. None is no room, as for one in a garden."""
        text = "" if room is None else label(room)
        self._kv.write({(TABLE, f"set/{transmitter_id(receiver)}"): text.encode()})

    def reset(self, receiver: str) -> bool:
        """Forget a receiver's room until it next reports one. False if it had none."""
        known = transmitter_id(receiver) in self.all()
        keys = (f"{origin}/{transmitter_id(receiver)}" for origin in get_args(Origin))
        self._kv.write({(TABLE, key): None for key in keys})
        return known

    def note(self, reported: Mapping[str, ReceiverRoom]) -> None:
        """Store what receivers say of themselves, where it is news."""
        stored = dict(self._kv.items(TABLE))
        cells = {
            f"{origin}/{receiver}": room.encode() if room and origin == own else None
            for receiver, (room, own) in reported.items()
            for origin in ("name", "area")
        }
        if news := {(TABLE, key): room for key, room in cells.items() if stored.get(key) != room}:
            self._kv.write(news)
