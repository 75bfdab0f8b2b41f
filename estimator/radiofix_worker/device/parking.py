"""An old scan as it waits in the store for its turn."""

import struct
from typing import NamedTuple, Self

import msgpack

from radiofix_schemas.frames import FixFrame, Kind

_ORDER = struct.Struct(">d")  # a positive float's bytes sort as its value does


class Parked(NamedTuple):
    """It is gone within minutes, so its form has no version: one that cannot be read is lost."""

    time: float  # when it was made, in Unix seconds
    t: float
    received: float
    kind: Kind | None
    content: dict[str, float] | FixFrame  # of the kind "heard", one receiver's RSSI

    def pack(self) -> bytes:
        """Bytes that sort by time."""
        if isinstance(self.content, FixFrame):
            content = self.content.model_dump(exclude_none=True)
        else:
            content = {name: int(v) if v % 1 == 0 else v for name, v in self.content.items()}
        return _ORDER.pack(self.time) + bytes(msgpack.packb((*self[1:4], content)))

    @classmethod
    def unpack(cls, packed: bytes) -> Self:
        """Raises ValueError if it cannot be read."""
        t, received, kind, content = msgpack.unpackb(packed[_ORDER.size :])
        (time,) = _ORDER.unpack_from(packed)
        return cls(time, t, received, kind, content if kind else FixFrame.model_validate(content))
