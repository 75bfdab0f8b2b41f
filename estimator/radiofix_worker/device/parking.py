"""An old scan as it waits in the store for its turn."""

import struct
from typing import NamedTuple, Self

import msgpack

from radiofix_schemas.frames import FixFrame, Kind, Move, ScanFrame
from radiofix_schemas.moves import Numbering
from radiofix_worker.ingest.decode import Heard

_ORDER = struct.Struct(">d")  # a positive float's bytes sort as its value does


class Parked(NamedTuple):
    """It is gone within minutes, so its form has no version: one that cannot be read is lost."""

    time: float  # when it was made, in Unix seconds
    t: float
    received: float
    kind: Kind | None
    content: dict[str, float] | FixFrame  # of the kind "heard", one receiver's RSSI
    move: Move | None = None
    range: dict[str, float] | None = None
    numbering: Numbering = (None, None)
    receiver: str = ""  # of the kind "heard"

    @classmethod
    def of_frame(cls, time: float, received: float, frame: ScanFrame | FixFrame) -> Self:
        """A device's own scan or fix."""
        if isinstance(frame, FixFrame):
            return cls(time, frame.t, received, None, frame)
        numbering = frame.boot, frame.seq
        return cls(time, frame.t, received, "scan", frame.rssi, frame.move, frame.range, numbering)

    @classmethod
    def of_report(cls, time: float, report: Heard) -> Self:
        """One receiver's report."""
        name = report.receiver
        rssi = {} if report.rssi is None else {name: report.rssi}
        metres = None if report.range is None else {name: report.range}
        return cls(
            time, report.t, report.received, "heard", rssi, report.move, metres, receiver=name
        )

    def report(self) -> Heard:
        """The same again, as if it had been received when it was made."""
        rssi = self.content if isinstance(self.content, dict) else {}
        name = self.receiver or next(iter(rssi))
        metres = self.range[name] if self.range else None
        return Heard(name, rssi.get(name), self.time, self.time, 0.0, metres, self.move)

    def pack(self) -> bytes:
        """Bytes that sort by time."""
        if isinstance(self.content, FixFrame):
            content = self.content.model_dump(exclude_none=True)
        else:
            content = {name: int(v) if v % 1 == 0 else v for name, v in self.content.items()}
        more = self[5:] if self.move or self.range else ()
        return _ORDER.pack(self.time) + bytes(msgpack.packb((*self[1:4], content, *more)))

    @classmethod
    def unpack(cls, packed: bytes) -> Self:
        """Raises ValueError if it cannot be read."""
        t, received, kind, content, *more = msgpack.unpackb(packed[_ORDER.size :], use_list=False)
        (time,) = _ORDER.unpack_from(packed)
        content = content if kind else FixFrame.model_validate(content)
        return cls(time, t, received, kind, content, *more)
