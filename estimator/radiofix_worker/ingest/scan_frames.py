"""Decodes the usual scan in one pass, at half the cost of unpacking and then validating it."""

from typing import Annotated, Literal

import msgspec
from msgspec import Meta

from radiofix_schemas import limits
from radiofix_schemas.frames import ScanFrame, decode
from radiofix_schemas.names import normalise_ids

_Id = Annotated[str, Meta(max_length=limits.MAX_ID_LENGTH)]
_Level = Annotated[float, Meta(ge=limits.MIN_LEVEL, le=limits.MAX_LEVEL)]
_Token = Annotated[str, Meta(min_length=1, max_length=limits.MAX_NAME_LENGTH)]
_Count = Annotated[int, Meta(ge=0, le=2**63 - 1)]
_Seconds = Annotated[float, Meta(ge=0, le=limits.MAX_TIME)]


class UsualScan(msgspec.Struct, forbid_unknown_fields=True):
    """A `ScanFrame` with no other fields and nothing to convert. A test holds the two alike."""

    v: Literal[1]
    t: _Seconds
    rssi: Annotated[dict[_Id, _Level], Meta(max_length=limits.MAX_TRANSMITTERS)]
    boot: _Token | _Count | None = None
    seq: _Count | None = None
    age: _Seconds | None = None


_decode_usual = msgspec.msgpack.Decoder(UsualScan).decode


def decode_scan(payload: bytes) -> UsualScan | ScanFrame:
    """`ScanFrame` judges any other payload, and raises FrameError with the cause."""
    if len(payload) <= limits.MAX_FRAME_BYTES:
        try:
            scan = _decode_usual(payload)
            scan.rssi = normalise_ids(scan.rssi)
        except (msgspec.DecodeError, ValueError):
            pass
        else:
            return scan
    return decode(ScanFrame, payload)
