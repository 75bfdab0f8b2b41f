"""Things to put in a store."""

import io
import json
import math
from typing import NamedTuple

from PIL import Image

from radiofix_schemas.frames import SurveyFrame
from radiofix_schemas.messages import Event
from radiofix_schemas.site import Floor, Plan, Site
from radiofix_store import DeviceState, TrackPoint
from radiofix_store.backends.base import STAMP_BYTES, Write
from radiofix_store.device_state import Ordering
from radiofix_store.formats import pack_device_state
from radiofix_store.history.records import Records, Span
from radiofix_store.history.trail import Pace, Trail

NOON = 1_767_268_800.0
_image = io.BytesIO()
Image.new("L", (4, 4)).save(_image, "PNG")
PNG = _image.getvalue()
PLANNED = Site(floors=[Floor(name="1", plan=Plan(image="ground", scale=0.1))])


class Blob(NamedTuple):
    """A model as the store sees it."""

    id: str
    kind: str = "scan"

    @property
    def summary(self):
        return {"survey": {"scans": 3}}

    @property
    def labels(self):
        return {}

    def to_bytes(self):
        return b"\0\xff" + self.id.encode()


def surveyed(number, visit="desk"):
    return SurveyFrame(id=str(number), t=NOON + number, rssi={"a": -50}, room="lab", visit=visit)


def move(store, device, time, *, expected=None, outbox=(), deadline=None):
    """Commit one point, stay and event of a device. Says whether the store took it."""
    table = store.tracks.table
    if expected is None:
        expected = (table.read([device])[0] or b"")[:STAMP_BYTES]
    event = Event(id=f"{device}/{time}", device=device, rev=1, type="present", t=time, reason="")
    point = TrackPoint(device, time, time, 1.0, 2.0, "1", "=lab", 3.0, 1.5, 2.5, "1", 4.0)
    span = Span(device, time, time, [("1", "=lab")])
    entry = Records([point], [span], [event.model_dump_json().encode()]).pack()
    state = pack_device_state(DeviceState(ordering=Ordering(last_received_at=time)))
    write = Write(device, expected, state, deadline or time + 10, outbox, entry)
    return table.commit([write], time)[0]


def record(store, records):
    """Put some records in the log, each device's in an entry of its own."""
    devices = dict.fromkeys(one.device for one in (*records.points, *records.spans))
    events = [(json.loads(event)["device"], event) for event in records.events]
    writes = [
        Write(
            device,
            (store.tracks.table.read([device])[0] or b"")[:STAMP_BYTES],
            store.tracks.table.read([device])[0] or b"",
            0,
            entry=Records(
                [point for point in records.points if point.device == device],
                [span for span in records.spans if span.device == device],
                [event for own, event in events if own == device],
            ).pack(),
        )
        for device in devices | dict(events)
    ]
    assert all(store.tracks.table.commit(writes, 0))


def walk(device, start, seconds, step=2):
    """Always moving, and in another room each five minutes."""
    trail, records = Trail(), Records()
    for n in range(0, seconds, step):
        room = f"room {n // 300 % 5}"
        x, y = round(20 * math.sin(n / 9), 2), round(20 * math.cos(n / 9), 2)
        point = TrackPoint(device, start + n, start + n, x, y, "1", room, 3.0)
        trail.add(point, [("1", room)], Pace(5 * step, 15 * step), records)
    trail.flush(device, records)
    return records
