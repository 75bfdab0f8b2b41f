"""All that workers remember of one device."""

import json
import random
from dataclasses import dataclass, field, fields
from operator import attrgetter
from typing import Any, Self

import msgpack

from radiofix_schemas.messages import Location, Presence, State
from radiofix_store.backend import STAMP_BYTES

VERSION = 1
STATE_SECONDS = 60.0  # workers publish a present device's state again this often
_STATE_GRACE_SECONDS = 15.0


@dataclass(slots=True)
class Record:
    """Times are Unix seconds on the workers' clocks, except the device's own `t`."""

    rev: int = 0
    track: bytes | None = None  # the estimator's own format
    location: bytes = b""  # the last Location, as published
    placed: bytes = b""  # an earlier Location, while the last does not place it in the site

    t: float = 0.0  # of the last scan that was stepped, on the device's clock
    checksum: int = 0  # of that scan's frame
    boot: str | int | None = None
    earlier_boot: str | int | None = None
    seq: int | None = None
    # Late scans in a row: how many, the last one's `t` and checksum, and since when.
    late_run: tuple[int, float, int, float] | None = None

    seen: float = 0.0  # when that scan was received
    placed_at: float = 0.0  # when the last scan that placed it in the site was received
    interval: float = 0.0  # how long the device can be expected to stay silent; 0 if unknown
    presence: Presence = "away"
    floor: str | None = None
    room: str | None = None
    zones: list[tuple[str | None, str, float]] = field(default_factory=list)  # floor, name, since
    announce_at: float = 0.0  # when to publish the state again

    # By receiver. In the open window: the sum of levels, their count, and the first and last `t`.
    window: dict[str, tuple[float, int, float, float]] = field(default_factory=dict)
    window_closes: float = 0.0
    window_t: float = 0.0  # of the last closed window, on the receivers' clocks
    # From closed windows: the last level, its age, and the usual seconds between reports.
    links: dict[str, tuple[float, float, float]] = field(default_factory=dict)

    def pack(self) -> bytes:
        """The stored form, under a new stamp."""
        return random.randbytes(STAMP_BYTES) + bytes(msgpack.packb((VERSION, *_values(self))))

    @classmethod
    def unpack(cls, stored: bytes | None) -> Self:
        """Read the stored form. A record is perishable, so one that is unreadable starts afresh."""
        if stored is None:
            return cls()
        try:
            version, *values = msgpack.unpackb(stored[STAMP_BYTES:])
            return cls(*values) if version == VERSION else cls()
        except (ValueError, TypeError):
            return cls()

    def last_location(self) -> Location | None:
        """The last answer, unless the device has had none yet."""
        return Location.model_validate_json(self.location) if self.location else None

    def state(self, device: str, now: float) -> State | None:
        """Its presence and last position, unless it has never been placed in the site."""
        if not self.placed_at:
            return None
        place: dict[str, Any] = json.loads(self.placed or self.location)
        place |= {
            "device": device,
            "rev": self.rev,
            "presence": self.presence,
            "seen": self.placed_at,
            "valid_until": round(now + STATE_SECONDS + _STATE_GRACE_SECONDS, 3),
            "zones": [{"floor": floor, "name": name} for floor, name, _ in self.zones],
        }
        return State.model_validate(place)


_values = attrgetter(*(each.name for each in fields(Record)))
