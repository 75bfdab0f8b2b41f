"""What workers remember of one device. Times are on the site's clock, unless a field says not.

A field is stored under its own name, or the one in its class's `rename`. These keys are part of
the format, so a field that gets a new name needs an entry there. None of these can be in a
reference cycle, and `gc=False` lets Python set their fields directly.
"""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from msgspec import Struct, field, json

from radiofix_schemas.messages import STATE_SECONDS, STATE_VALID_SECONDS, Location, State
from radiofix_schemas.moves import Numbering
from radiofix_store.history.trail import Trail, Zones

# A device that is still heard this long after it last told its battery may have another tag.
UNTOLD_SECONDS = 3 * 86_400.0


class Ordering(
    Struct, gc=False, rename={"earlier_boots": "boots", "last_received_at": "received_at"}
):
    """The last accepted scan, by which the next is judged to be in order or late."""

    t: float = 0.0  # on the device's clock
    checksum: int = 0  # of its frame
    boot: str | int | None = None
    earlier_boots: Sequence[str | int] = field(default_factory=list)
    boot_at: float = 0.0  # when its first scan was received
    seq: int | None = None
    # Consecutive late scans: their count, the last one's `t` and checksum, when they began, and
    # the first one's `t`.
    late_run: tuple[int, float, int, float, float] | None = None
    last_received_at: float = 0.0


class SenderClock(Struct, gc=False):
    """What is known of the clock of a device or a receiver."""

    offset: float | None = None  # the site's clock minus its own
    # Consecutive scans that seem old: when they began, and the time of receipt and
    # the lag of the one from which their pace is measured.
    lag_run: tuple[float, float, float] | None = None
    lag: float = 0.0  # that its last live scan seemed to have


class PresenceState(
    Struct,
    gc=False,
    rename={
        "last_fix_at": "fix_at",
        "is_tag": "tag",
        "blind_until": "blind",
        "usual_interval": "usual",
    },
):
    """Whether the device is in the site, and in which rooms and zones."""

    status: Literal["present", "stale", "away"] = "away"  # as its events have told it
    last_fix_at: float = 0.0  # when the last scan that placed it in the site was received
    interval: float = 0.0  # seconds that it is expected to stay silent; 0 if unknown
    floor: str | None = None
    room: str | None = None
    zones: Zones = field(default_factory=list)
    republish_at: float = 0.0  # when its retained state is next due
    is_tag: bool = False  # that scan was merged from receivers' reports
    blind_until: float = 0.0  # the last time since that scan at which nothing could have heard it
    usual_interval: float = 0.0  # before the last long silence, which a backlog may yet explain
    sleep: float = 0.0  # seconds of the silences between its short wakes; 0 if it has none
    last_silence: float = 0.0  # seconds of the last long one,
    woke_at: float = 0.0  # and when that ended
    back_at: float = 0.0  # when it was first heard after its last blackout
    scan_at: float = 0.0  # as `last_fix_at` was before moves alone advanced it; 0 if none has

    @property
    def unknown(self) -> bool:
        """Whether its silence may be due to an outage."""
        return self.blind_until > 0 and self.status != "away"


class ReceiverWindow(
    Struct, gc=False, rename={"last_t": "t", "held_rssi": "held", "before_pause": "before"}
):
    """Receivers' reports of the device, on their way to being merged into one scan."""

    # By receiver, in the open window: the sum of RSSI, the count, and the first and last `t`.
    reports: dict[str, tuple[float, int, float, float]] = field(default_factory=dict)
    closes_at: float = 0.0
    last_t: float = 0.0  # of the last closed window, on the receivers' clocks
    # By receiver, from closed windows: the last RSSI, its age, and the usual report interval.
    held_rssi: dict[str, tuple[float, float, float]] = field(default_factory=dict)
    # By receiver that repeats one RSSI: for how many seconds it has, and in how many windows.
    repeats: dict[str, tuple[float, int]] = field(default_factory=dict)
    # The receivers that heard it before it last fell silent.
    before_pause: Sequence[str] = field(default_factory=list)
    # Those of its usual receivers for which the open window waits, as it follows a silence.
    awaited: Sequence[str] = field(default_factory=list)
    ranges: dict[str, list[float]] = field(default_factory=dict)  # by receiver, in the open window
    # The receivers that gave a range in the last closed window, and when that was closed.
    ranged: Sequence[str] = field(default_factory=list)
    closed_at: float = 0.0
    # Its last move: the receiver that passed it on, or "" for none, its `t`, and its receipt.
    odometry: tuple[str, float, float] | None = None


class Backlog(Struct):
    """Old scans that are parked in the store, and how far history has got with them."""

    due: float = 0.0  # when to go on
    # The newest of them, if it may be live after all: its `t`, receipt, kind and fix.
    newest: Sequence[Any] | None = None
    void: tuple[float, float] | None = None  # those received in this time were not old after all
    last: tuple[float, float] | None = None  # the Unix time and `t` of the last that was tracked
    interval: float = 0.0  # seconds between that and the one before
    track: bytes | None = None
    receivers: Sequence[str] = field(default_factory=list)  # that have sent some of it
    trail: Trail | None = None  # inside the gap that is being filled
    window: ReceiverWindow = field(default_factory=ReceiverWindow)
    numbering: Numbering = (None, None)  # of the last frame that was tracked
    outside: bool = False  # the last scan fitted nowhere


class Lowest(NamedTuple):
    """The least reading of a period of time, and that of the period before."""

    before: float
    current: float
    since: float  # when the current one began


class Battery(Struct, gc=False):
    """What a device has told of its battery. Neither measure is worked out from the other."""

    percent: Lowest | None = None
    volts: Lowest | None = None


class DeviceState(Struct, gc=False):
    """Read, changed and written back as one value. `formats` packs and unpacks it."""

    rev: int = 0
    track: bytes | None = None  # in the estimator's own format
    location: bytes = b""  # the last Location, as published
    last_fix: bytes = b""  # the last in-site Location; empty when that is `location` itself
    wall_offset: float = 0.0  # Unix time minus the site's clock, when this was written
    ordering: Ordering = field(default_factory=Ordering)
    clock: SenderClock = field(default_factory=SenderClock)
    presence: PresenceState = field(default_factory=PresenceState)
    window: ReceiverWindow = field(default_factory=ReceiverWindow)
    trail: Trail = field(default_factory=Trail)
    backlog: Backlog | None = None
    # Crossings into or out of zones that a backlog has shown, and that wait for their other half:
    # the floor, the zone, "entered", "left" or "told", the Unix time, and when it had entered.
    crossings: Sequence[tuple[str | None, str, str, float, float]] = ()
    battery: Battery | None = None

    def charge(self) -> tuple[float | None, float | None]:
        """Its battery in per cent and in volts, as far as it has told."""
        if not self.battery:
            return None, None
        oldest = self.ordering.last_received_at - UNTOLD_SECONDS
        percent, volts = (
            min(one.before, one.current) if one and one.since > oldest else None
            for one in (self.battery.percent, self.battery.volts)
        )
        return percent, volts

    def last_location(self) -> Location | None:
        """The last answer, unless the device has had none yet."""
        return Location.model_validate_json(self.location) if self.location else None

    def state(self, device: str, wall: float) -> State | None:
        """The retained message to publish at a Unix time, unless it has never been in the site."""
        presence = self.presence
        if not presence.last_fix_at:
            return None
        place: dict[str, Any] = json.decode(self.last_fix or self.location)
        place |= {
            "device": device,
            "rev": self.rev,
            "presence": "unknown" if presence.unknown else presence.status,
            "seen": presence.last_fix_at + self.wall_offset,
            "valid_until": round(wall + STATE_VALID_SECONDS, 3),
            "zones": [{"floor": floor, "name": name} for floor, name, _ in presence.zones],
        }
        if self.battery:
            place["battery"], place["voltage"] = self.charge()
        return State.model_validate(place)

    def published_state(self, device: str, wall: float, resumed: float) -> State | None:
        """Its state as a reader should see it, given when the workers' last outage ended."""
        published = max(self.ordering.last_received_at, self.presence.republish_at - STATE_SECONDS)
        state = self.state(device, published + self.wall_offset)
        if state and state.presence != "away" and self.presence.last_fix_at < resumed:
            return state.model_copy(update={"presence": "unknown"})
        return state and state.as_of(wall)
