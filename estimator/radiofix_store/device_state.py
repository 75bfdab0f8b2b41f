"""What workers remember of one device. Times are Unix seconds on the workers' clocks."""

import json
from dataclasses import dataclass, field
from typing import Any

from radiofix_schemas.messages import STATE_SECONDS, STATE_VALID_SECONDS, Location, Presence, State


@dataclass(slots=True)
class Ordering:
    """The last accepted scan, by which the next is judged to be in order or late."""

    t: float = 0.0  # on the device's clock
    checksum: int = 0  # of its frame
    boot: str | int | None = None
    previous_boot: str | int | None = None
    seq: int | None = None
    # Consecutive late scans: their count, the last one's `t` and checksum, and when they began.
    late_run: tuple[int, float, int, float] | None = None
    last_received_at: float = 0.0


@dataclass(slots=True)
class PresenceState:
    """Whether the device is in the site, and in which rooms and zones."""

    status: Presence = "away"
    last_fix_at: float = 0.0  # when the last scan that placed it in the site was received
    interval: float = 0.0  # seconds that it is expected to stay silent; 0 if unknown
    floor: str | None = None
    room: str | None = None
    zones: list[tuple[str | None, str, float]] = field(default_factory=list)  # floor, name, since
    republish_at: float = 0.0  # when its retained state is next due


@dataclass(slots=True)
class ReceiverWindow:
    """Receivers' reports of the device, on their way to being merged into one scan."""

    # By receiver, in the open window: the sum of RSSI, the count, and the first and last `t`.
    reports: dict[str, tuple[float, int, float, float]] = field(default_factory=dict)
    closes_at: float = 0.0
    last_t: float = 0.0  # of the last closed window, on the receivers' clocks
    # By receiver, from closed windows: the last RSSI, its age, and the usual report interval.
    held_rssi: dict[str, tuple[float, float, float]] = field(default_factory=dict)


@dataclass(slots=True)
class DeviceState:
    """Read, changed and written back as one value. `formats` has its stored form."""

    rev: int = 0
    track: bytes | None = None  # in the estimator's own format
    location: bytes = b""  # the last Location, as published
    last_fix: bytes = b""  # the last in-site Location; empty when that is `location` itself
    ordering: Ordering = field(default_factory=Ordering)
    presence: PresenceState = field(default_factory=PresenceState)
    window: ReceiverWindow = field(default_factory=ReceiverWindow)

    def last_location(self) -> Location | None:
        """The last answer, unless the device has had none yet."""
        return Location.model_validate_json(self.location) if self.location else None

    def state(self, device: str, now: float) -> State | None:
        """The retained message to publish now, unless it has never had a fix in the site."""
        presence = self.presence
        if not presence.last_fix_at:
            return None
        place: dict[str, Any] = json.loads(self.last_fix or self.location)
        place |= {
            "device": device,
            "rev": self.rev,
            "presence": presence.status,
            "seen": presence.last_fix_at,
            "valid_until": round(now + STATE_VALID_SECONDS, 3),
            "zones": [{"floor": floor, "name": name} for floor, name, _ in presence.zones],
        }
        return State.model_validate(place)

    def published_state(self, device: str, now: float) -> State | None:
        """Its state as a subscriber sees it: not `present` if workers have stopped renewing it."""
        published = max(self.ordering.last_received_at, self.presence.republish_at - STATE_SECONDS)
        state = self.state(device, published)
        return state and state.as_of(now)
