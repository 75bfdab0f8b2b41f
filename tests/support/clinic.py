"""A made-up site of two floors, with zones over its rooms, and a history to report on."""

from radiofix_schemas.site import Site
from radiofix_store import TrackPoint
from radiofix_store.history.records import Records, Span
from tests.support.hospital import area
from tests.support.stored import record

ROOMS = [area("Kitchen", 0, 0, 4, 4), area("Hall", 4, 0, 44, 4)]
ZONES = [area("Stove", 0, 0, 2, 2), area("Hob", 0, 0, 1, 1), area("Yard", 0, 4, 8, 8)]


def site(**more):
    lower = {"name": "3", "rooms": [*ROOMS, area("Café", 44, 0, 48, 4)], "zones": ZONES}
    return Site(floors=[lower, {"name": "4", "rooms": ROOMS}], **more)


def rested(store, device, since, seconds, at, floor, *areas):
    """Record a device at a point, in a room and then any zones."""
    room = areas[0] if areas[0] not in {zone["name"] for zone in ZONES} else None
    points = [
        TrackPoint(device, since + n, since + n, *at, floor, room, 1.0, follows=n > 0)
        for n in (0, seconds)
    ]
    span = Span(device, since, since + seconds, [(floor, name) for name in areas])
    record(store, Records(points, [span]))
    store.history.drain()
