"""What devices and receivers publish, and its codec: msgpack, and JSON as well."""

import re
from itertools import compress
from operator import eq
from typing import Annotated, Any, Literal, NamedTuple, Self, TypeVar

import msgpack
from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    OnErrorOmit,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    model_validator,
)
from pydantic_core import from_json

from radiofix_schemas.errors import RadiofixError, first_fault
from radiofix_schemas.identities import device_id
from radiofix_schemas.limits import (
    MAX_COORDINATE,
    MAX_FRAME_BYTES,
    MAX_ID_LENGTH,
    MAX_LEVEL,
    MAX_MOVE,
    MAX_NAME_LENGTH,
    MAX_RANGE,
    MAX_TIME,
    MAX_TRANSMITTERS,
    MIN_LEVEL,
    MIN_RANGE,
)
from radiofix_schemas.names import Label, Metres, transmitter_id

Kind = Literal["scan", "heard"]
"""Whether a device scans for transmitters, or is heard by fixed receivers."""

MAX_VOLTS = 100.0  # a larger number is millivolts given by mistake

_Value = TypeVar("_Value")
_BOM = b"\xef\xbb\xbf"
_JSON_START = re.compile(rb"(?:\xef\xbb\xbf)?\s*[{\[]")  # no msgpack map starts so
_REMEMBERED_IDS = 32_768
_well_spelt: set[str] = set()  # most frames hold only such ids, and need no second dict


class FrameError(RadiofixError):
    """A payload that is not a valid frame."""


def _normalise_ids(rssi: dict[str, float]) -> dict[str, float]:
    if _well_spelt.issuperset(rssi):
        return rssi
    if len(_well_spelt) > _REMEMBERED_IDS:
        _well_spelt.clear()
    ids = list(map(transmitter_id, rssi))
    _well_spelt.update(compress(ids, map(eq, ids, rssi)))
    return dict(zip(ids, rssi.values(), strict=True))


def _spell_ids(by_device: dict[str, _Value]) -> dict[str, _Value]:
    return {device_id(text): value for text, value in by_device.items()}


def _or_none(value: object, validate: ValidatorFunctionWrapHandler) -> object:
    """A battery that cannot be read must not cost the scan that it came with."""
    try:
        return validate(value)
    except ValidationError:
        return None


_RawRssi = Annotated[
    dict[
        Annotated[str, Field(max_length=MAX_ID_LENGTH)],
        Annotated[float, Field(ge=MIN_LEVEL, le=MAX_LEVEL, strict=True)],
    ],
    Field(max_length=MAX_TRANSMITTERS),
]
RssiById = Annotated[_RawRssi, AfterValidator(_normalise_ids)]
_RawRanges = Annotated[
    dict[
        Annotated[str, Field(max_length=MAX_ID_LENGTH)],
        Annotated[float, Field(ge=MIN_RANGE, le=MAX_RANGE, strict=True)],
    ],
    Field(max_length=MAX_TRANSMITTERS),
]
RangeById = Annotated[_RawRanges, AfterValidator(_normalise_ids)]
_Moved = Annotated[float, Field(ge=-MAX_MOVE, le=MAX_MOVE, strict=True)]
Move = tuple[_Moved, _Moved]
_RawMoves = Annotated[
    dict[Annotated[str, Field(max_length=MAX_ID_LENGTH)], Move], Field(max_length=MAX_TRANSMITTERS)
]
_Percent = Annotated[float, Field(ge=0, le=100, strict=True)]
_Volts = Annotated[float, Field(gt=0, le=MAX_VOLTS, strict=True)]
_Battery = Annotated[
    _Percent | None,
    WrapValidator(_or_none),
    Field(description="Per cent of its own battery that is left; any other value is ignored"),
]
_ByDevice = Annotated[
    Annotated[
        dict[Annotated[str, Field(max_length=MAX_ID_LENGTH)], OnErrorOmit[_Value]],
        Field(max_length=MAX_TRANSMITTERS),
        AfterValidator(_spell_ids),
    ]
    | None,
    WrapValidator(_or_none),
]
_MOVE = "Metres east and north since the last frame, by the device's own compass or odometer"
_RANGE = "Measured distance in metres by transmitter id"
_CONTENT = ("rssi", "move", "moves", "range")  # a scan needs one of these
Time = Annotated[float, Field(ge=0, le=MAX_TIME, strict=True, description="Unix seconds")]
Token = Annotated[str, Field(min_length=1, max_length=MAX_NAME_LENGTH)]


def _require_content(schema: dict[str, Any]) -> None:
    schema["anyOf"] = [{"required": [name]} for name in _CONTENT if name in schema["properties"]]


def _needs_content(frame: Any) -> Any:  # noqa: ANN401
    if frame.rssi or "rssi" in frame.model_fields_set:
        return frame
    if all(getattr(frame, name, None) is None for name in _CONTENT[1:]):
        raise ValueError("rssi is needed, unless there is a move or a range")
    return frame


class Scan(NamedTuple):
    """What a device sensed at one time."""

    t: float  # Unix seconds
    levels: dict[str, float]  # dBm by transmitter
    move: Move | None = None  # metres east and north since the last; None if it does not say
    range: dict[str, float] | None = None  # metres by transmitter

    @property
    def is_move_only(self) -> bool:
        """Whether it comes between two scans, and says nothing of the radio."""
        return self.move is not None and not (self.levels or self.range)


class Frame(BaseModel):
    """A msgpack map or a JSON object. Readers ignore fields that they do not know."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    v: Literal[1] = 1


class ScanFrame(Frame):
    """One scan by a device."""

    model_config = ConfigDict(json_schema_extra=_require_content)

    t: Time
    rssi: RssiById = Field(
        default_factory=dict,
        description="RSSI in dBm by transmitter id; needed unless there is a move or a range",
    )
    move: Move | None = Field(default=None, description=_MOVE)
    range: RangeById | None = Field(default=None, description=_RANGE)
    boot: Token | Annotated[int, Field(ge=0, lt=2**64)] | None = Field(
        default=None, description="Changes each time the agent starts"
    )
    seq: int | None = Field(
        default=None, ge=0, lt=2**63, description="Rises by one with each frame"
    )
    age: float | None = Field(
        default=None,
        ge=0,
        le=MAX_TIME,
        description="Seconds from the scan until it was sent, by a monotonic clock",
    )
    battery: _Battery = None

    _has_content = model_validator(mode="after")(_needs_content)

    @property
    def scan(self) -> Scan:
        """What it holds, without how it was sent."""
        return Scan(self.t, self.rssi, self.move, self.range)


class HeardFrame(ScanFrame):
    """The devices that a fixed receiver has heard."""

    rssi: Annotated[_RawRssi, AfterValidator(_spell_ids)] = Field(
        default_factory=dict, description="RSSI in dBm by device"
    )
    range: Annotated[_RawRanges, AfterValidator(_spell_ids)] | None = Field(
        default=None, description="Measured distance in metres by device"
    )
    moves: Annotated[_RawMoves, AfterValidator(_spell_ids)] | None = Field(
        default=None, description="By device, the move that it has told this receiver of"
    )
    batteries: _ByDevice[_Percent] = Field(default=None, description="Per cent, by device")
    voltages: _ByDevice[_Volts] = Field(default=None, description="Of batteries, by device")
    others: int | None = Field(
        default=None, ge=0, le=100_000, description="How many more it heard, and leaves out"
    )


class _Placed(Frame):
    t: Time
    x: Metres | None = None
    y: Metres | None = None
    floor: Label | None = None
    room: Label | None = None

    @model_validator(mode="after")
    def _has_place(self) -> Self:
        if (self.x is None) != (self.y is None):
            raise ValueError("x and y come together")
        if self.x is None and self.room is None:
            raise ValueError("a place needs x and y, a room, or both")
        return self


class SurveyFrame(_Placed):
    """A scan with the place where it was made. Send it again until its id is acknowledged."""

    model_config = ConfigDict(json_schema_extra=_require_content)

    id: Token = Field(description="Unique among this device's scans; a repeat is stored once")
    rssi: RssiById = Field(
        default_factory=dict, description="RSSI in dBm by transmitter id, or by receiver when heard"
    )
    move: Move | None = Field(default=None, description=_MOVE)
    range: RangeById | None = Field(default=None, description=_RANGE)
    kind: Kind = "scan"
    visit: Token | None = Field(
        default=None, description="Shared by the scans of one stop or one walk"
    )

    _has_content = model_validator(mode="after")(_needs_content)


class FixFrame(_Placed):
    """A room or position that a device worked out itself and chose to share."""

    radius95: float | None = Field(default=None, ge=0, le=MAX_COORDINATE, description="Metres")
    battery: _Battery = None


class Ack(Frame):
    """The answer to a survey frame."""

    id: Token
    error: str | None = Field(
        default=None, description="Why it was refused; absent once it is stored"
    )


AnyFrame = TypeVar("AnyFrame", bound=Frame)


def encode(frame: Frame) -> bytes:
    """A frame's payload."""
    return bytes(msgpack.packb(frame.model_dump(exclude_none=True)))


def decode(kind: type[AnyFrame], payload: bytes) -> AnyFrame:
    """Read a payload of msgpack or JSON, or raise FrameError with the cause."""
    if len(payload) > MAX_FRAME_BYTES:
        raise FrameError(f"{len(payload)} bytes is over the limit of {MAX_FRAME_BYTES}")
    try:
        fields = msgpack.unpackb(
            payload, max_map_len=MAX_TRANSMITTERS, max_array_len=MAX_TRANSMITTERS
        )
    except ValueError as error:  # as for any JSON object, which so costs msgpack nothing
        fields = _json(payload, error)
    if not isinstance(fields, dict) or "v" not in fields:
        raise FrameError("not a msgpack map or a JSON object with the field v")
    try:
        return kind.model_validate(fields)
    except ValidationError as error:
        t = fields.get("t") if error.errors()[0]["loc"] == ("t",) else None
        advice = "; give seconds, not milliseconds" * (isinstance(t, int | float) and t > MAX_TIME)
        raise FrameError(first_fault(error) + advice) from error


def is_json(payload: bytes) -> bool:
    """Whether a frame's sender writes JSON."""
    return bool(_JSON_START.match(payload))


def _json(payload: bytes, not_msgpack: ValueError) -> object:
    if not is_json(payload):
        cause = type(not_msgpack).__name__
        raise FrameError(f"not msgpack or JSON, or over {MAX_TRANSMITTERS} entries ({cause})")
    try:
        return from_json(payload.removeprefix(_BOM), cache_strings=False)  # it may name strangers
    except ValueError as error:
        raise FrameError(f"not valid JSON: {error}") from error
