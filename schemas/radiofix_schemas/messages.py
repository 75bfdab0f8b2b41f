"""What subscribers receive, as JSON."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from radiofix_schemas.groups import AnyKind
from radiofix_schemas.identities import device_id
from radiofix_schemas.names import Label, Metres, Name

FROM_BACKLOG = "from a backlog"  # the reason of an event that is not published
BACKDATED = "backdated"  # and of one that tells only the rules when a published one happened
STATE_SECONDS = 60.0  # workers republish a present device's state this often
STATE_VALID_SECONDS = STATE_SECONDS + 15.0  # after which it no longer counts as present

Presence = Literal["present", "stale", "unknown", "away"]
EventType = Literal["entered", "left", "present", "stale", "away"]


class _Part(BaseModel):
    model_config = ConfigDict(frozen=True)


class Estimate(_Part):
    """A place. Each field is null where it is not known."""

    x: float | None = Field(default=None, description="Metres in the survey's frame")
    y: float | None = Field(default=None, description="Metres in the survey's frame, up on a plan")
    floor: str | None = None
    room: str | None = None
    radius95: float | None = Field(
        default=None, description="Metres; holds the truth 95 times in 100"
    )


class FloorProbability(_Part):
    """The probability of a floor."""

    floor: str | None
    p: float


class RoomProbability(_Part):
    """The probability of a room, which is known by its floor and name."""

    floor: str | None
    room: str
    p: float


class Zone(_Part):
    """A room or a drawn zone."""

    floor: str | None
    name: str


class Location(Estimate):
    """The answer to one scan: the device's tracked position."""

    v: Literal[1] = 1
    device: str
    t: float = Field(description="The scan's own time, in Unix seconds")
    rev: int = Field(description="Rises with each update of this device; drop lower ones")
    speed: float | None = Field(default=None, description="Metres per second")
    heading: float | None = Field(default=None, description="Degrees clockwise from the y axis")
    lat: float | None = Field(default=None, description="WGS 84, where the site is placed on Earth")
    lon: float | None = None
    outside: bool = Field(default=False, description="The scan fits nowhere in the survey")
    late: bool = Field(default=False, description="The scan was late; this is the current track")
    age: float | None = Field(
        default=None,
        exclude_if=lambda age: age is None,
        description="Only for a scan from a backlog: seconds for which it had waited",
    )
    scan: Estimate | None = Field(default=None, description="From this scan alone")
    floors: list[FloorProbability] = Field(default=[], description="The likeliest floors")
    rooms: list[RoomProbability] = Field(default=[], description="The likeliest rooms")
    model: str | None = Field(default=None, description="The model's id; null for a shared fix")


class State(Estimate):
    """A device's presence and last position. Retained; an empty payload means it is forgotten."""

    v: Literal[1] = 1
    device: str
    rev: int
    presence: Presence
    t: float = Field(description="The time of the scan that gave this position")
    seen: float = Field(description="When a worker received that scan, in Unix seconds")
    valid_until: float = Field(description="Workers send it again before this time")
    zones: list[Zone] = Field(
        default=[], description="The rooms and zones it is in; none when away"
    )
    lat: float | None = None
    lon: float | None = None
    battery: float | None = Field(
        default=None,
        exclude_if=lambda percent: percent is None,
        description="Per cent, if it tells: the least of its last few minutes' readings",
    )
    voltage: float | None = Field(
        default=None, exclude_if=lambda volts: volts is None, description="Its battery's, likewise"
    )

    def as_of(self, now: float) -> Self:
        """The same state, no longer `present` if no worker has renewed it in time."""
        if self.presence == "present" and now > self.valid_until:
            return self.model_copy(update={"presence": "stale"})
        return self


class Event(_Part):
    """A change of zone or presence. It may arrive more than once, always with the same id."""

    v: Literal[1] = 1
    id: str
    device: str
    rev: int
    type: EventType
    t: float = Field(description="When a worker decided it or, from a backlog, when it happened")
    floor: str | None = None
    zone: str | None = Field(default=None, description="The room or zone entered or left")
    dwell: float | None = Field(default=None, description="Seconds spent in the zone that was left")
    p: float | None = Field(
        default=None, description="The probability of the zone that was entered"
    )
    reason: str = Field(description="Why, for a person to read")


class Alert(_Part):
    """A rule has fired or cleared. It may arrive more than once, always with the same id."""

    v: Literal[1] = 1
    id: str
    alert: str = Field(description="Shared by its two messages; it is the id of the first")
    rule: str
    type: Literal["fired", "cleared"]
    t: float = Field(description="When it happened, in Unix seconds")
    device: str | None = Field(default=None, description="Null for a crowd")
    floor: str | None = Field(default=None, description="As the rule has it")
    zone: str | None = Field(default=None, description="As the rule has it")
    count: int | None = Field(default=None, description="Of a crowd")
    text: str = Field(description="What happened, for a person to read")
    late: bool = Field(default=False, description="It came to light later, from a backlog")


class EnrolledDevice(_Part):
    """A device for receivers to track."""

    name: Name
    id: Annotated[str, AfterValidator(device_id)] = Field(description="As in `heard` frames")
    kind: AnyKind = "person"


class Enrolment(_Part):
    """All the devices that a source wants tracked. It is repeated, or retained if empty."""

    v: Literal[1] = 1
    devices: list[EnrolledDevice] = Field(max_length=500)
    entities: bool = Field(
        default=False, description="Home Assistant shows the site itself, with no discovery"
    )


class MapPosition(_Part):
    """Where a receiver stands, by the system that manages it."""

    model_config = ConfigDict(allow_inf_nan=False)

    map: Label = Field(description="That system's id for the floor")
    x: Metres
    y: Metres = Field(description="Up on the map")


class Status(_Part):
    """The liveness of an agent, receiver, bridge or worker. Retained, and set by last will."""

    v: Literal[1] = 1
    online: bool
    t: float | None = Field(default=None, description="When it was sent; null in a last will")
    interval: float | None = Field(
        default=None, description="Seconds until the next, if it repeats"
    )
    version: str | None = None
    problem: str | None = Field(default=None, description="What keeps it from working")
    scanner: str | None = Field(default=None, description="Agents: the scanner in use")
    room: Label | None = Field(default=None, description="Receivers: the room that it is in")
    position: MapPosition | None = Field(default=None, description="Receivers: where it stands")
    scan_age: float | None = Field(default=None, description="Agents: seconds since the last scan")
    dropped: int | None = Field(default=None, description="Frames dropped since it started")
    answered: int | None = Field(
        default=None, description="Workers: scans answered since it started"
    )
    models: dict[str, str] | None = Field(default=None, description="Workers: model id by kind")
    deaf: list[str] | None = Field(
        default=None, description="Workers: receivers that deliver far less than is usual for them"
    )
    aliases: dict[str, str] | None = Field(
        default=None,
        description="Bridges: the `irk-hash:` id of each phone that has an alias in ESPresense, by"
        " a digest of the alias",
    )
