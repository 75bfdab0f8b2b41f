"""The last hour's frames that no worker is known to have, in bounded memory."""

import heapq
import zlib
from collections import OrderedDict
from dataclasses import dataclass
from itertools import count

import msgpack

KEEP_SECONDS = 3_900.0  # an hour, and time to notice that an outage is over
MAX_BYTES = 32 << 20  # an hour of frames of 8 kB, compressed, a second apart
OVERHEAD_BYTES = 600  # of Python's objects, for each frame


@dataclass(slots=True)
class Kept:
    """A frame, compressed."""

    topic: str
    t: float
    made: float  # monotonic seconds
    packed: bytes
    number: int = -1  # in the order of keeping
    unanswered: int = 0  # times that it was sent again in vain

    def payload(self, now: float) -> bytes:
        """The frame as it is sent now: if it has an `age`, that includes its wait here."""
        fields = msgpack.unpackb(zlib.decompress(self.packed))
        if "age" in fields:
            fields["age"] = round(fields["age"] + now - self.made, 3)
        return bytes(msgpack.packb(fields))


class KeptFrames:
    """A bounded queue that drops its oldest. A frame is "owed" while it waits to be resent."""

    def __init__(self) -> None:
        self.dropped = 0
        """How many were given up while they were owed."""
        self._numbers, self._bytes = count(), 0
        self._frames: OrderedDict[int, Kept] = OrderedDict()
        self._owed: list[int] = []  # a heap

    @property
    def owed(self) -> int:
        """How many wait to be sent again."""
        return len(self._owed)

    def add(self, kept: Kept) -> None:
        """Keep a frame, and give it its number."""
        kept.number = next(self._numbers)
        self._frames[kept.number] = kept
        self._bytes += len(kept.packed) + OVERHEAD_BYTES

    def trim(self, now: float) -> list[Kept]:
        """Give up those that are too old or too many, and return them."""
        gone = []
        while self._frames:
            oldest = next(iter(self._frames.values()))
            if self._bytes <= MAX_BYTES and now - oldest.made <= KEEP_SECONDS:
                break
            if self._owed and self._owed[0] == oldest.number:
                heapq.heappop(self._owed)
                self.dropped += 1
            self.release(oldest)
            gone.append(oldest)
        return gone

    def owe(self, kept: Kept) -> None:
        """Put a frame in line to be sent again."""
        heapq.heappush(self._owed, kept.number)

    def all_owed(self) -> dict[int, Kept]:
        """Those that wait to be sent again, by number."""
        return {number: self._frames[number] for number in self._owed}

    def take_oldest(self) -> Kept:
        """The next that is owed, which then no longer is."""
        return self._frames[heapq.heappop(self._owed)]

    def release(self, kept: Kept) -> None:
        """Let go of a frame that is not owed."""
        del self._frames[kept.number]
        self._bytes -= len(kept.packed) + OVERHEAD_BYTES
