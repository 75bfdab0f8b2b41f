"""A made-up site with 70 rooms and long names, whose devices say where they are."""

import time

import shapely

from radiofix_schemas.frames import FixFrame, encode
from radiofix_schemas.site import Site
from radiofix_store.history.records import Records, Span
from tests.support.stored import record

FLOORS = "6", "16"
LONG_ROOM = "Paediatric intensive care and isolation unit, east wing"
LONG_DEVICE = "infusion-pump-braun-infusomat-space-serial-0048151623"
ROOMS = [*(f"Room {number}" for number in range(1, 35)), LONG_ROOM]
ACROSS, SIDE = 7, 4.0


def area(name, *bounds):
    return {"name": name, "geometry": shapely.geometry.mapping(shapely.box(*bounds))}


def middle(room):
    row, column = divmod(ROOMS.index(room), ACROSS)
    return SIDE * (column + 0.5), SIDE * (row + 0.5)


def site():
    corners = {room: [axis - SIDE / 2 for axis in middle(room)] for room in ROOMS}
    rooms = [area(room, x, y, x + SIDE, y + SIDE) for room, (x, y) in corners.items()]
    return Site(floors=[{"name": floor, "rooms": rooms} for floor in FLOORS])


def put(probe, device, room, floor="6"):
    x, y = middle(room)
    fix = FixFrame(t=time.time(), x=x, y=y, floor=floor, room=room, radius95=1.0)
    probe.send(f"radiofix/default/fix/{device}", encode(fix))


def stayed(store, *stays):
    """Each is a device, a room of floor 6, and how many seconds ago it came and went."""
    now = time.time()
    spans = [Span(name, now - came, now - went, [("6", room)]) for name, room, came, went in stays]
    record(store, Records(spans=spans))
    store.history.drain()
