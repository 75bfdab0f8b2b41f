"""A site of format 3 or earlier knows things by their names alone. Those become their ids."""

from collections.abc import Mapping

import msgpack

from radiofix_schemas.site import Site
from radiofix_store.backends.base import TableKey
from radiofix_store.names.register import Register
from radiofix_store.tables import receiver_rooms, register, site, surveys

LAST_BACKUP = 4  # the version of the last with no register
_RECEIVER_ROOMS = "receiver_rooms"  # by `ORIGIN/RECEIVER`, a room's name; empty for no room
TABLES = site.DESCRIPTION, surveys.SCANS, _RECEIVER_ROOMS


def adopted(cells: Mapping[TableKey, bytes | None]) -> dict[TableKey, bytes | None]:
    """What to change, given the cells of those tables in a store or in a backup."""
    draft, changes = Register(draft=True), dict[TableKey, bytes | None]()
    frames = (msgpack.unpackb(scan) for (table, _), scan in cells.items() if table == surveys.SCANS)
    places = {(frame.get("floor"), frame.get("room"), "x" in frame) for frame in frames}
    # Rooms with no floor come first, so that each keeps its sensor in Home Assistant.
    for (table, key), room in cells.items():
        if table == _RECEIVER_ROOMS:
            new = receiver_rooms.entered(draft, None, (room or b"").decode() or None)
            changes |= {(table, key): None, (receiver_rooms.TABLE, key): new}
    for floor, name, mapped in sorted(places, key=lambda place: (bool(place[0]), str(place))):
        draft.enter(floor, name, "map" if mapped else "survey")
    if described := cells.get((site.DESCRIPTION, "site")):
        draft.describe(Site.parse(described, "the stored description"))
    return changes | ({register.CELL: draft.pack()} if draft.pack() != Register().pack() else {})
