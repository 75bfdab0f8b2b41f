"""Survey frames: scans with their place."""

import secrets
import time
from collections.abc import Callable, Generator, Sequence
from typing import NamedTuple

from radiofix_schemas.frames import Kind, Scan, SurveyFrame
from radiofix_schemas.progress import Progress


class Wanted(NamedTuple):
    """The scans to take of a device that stays in one place."""

    device: str
    kind: Kind
    settle: float | None  # seconds to wait first; None for what is usual for its kind
    required: Callable[[str], bool]  # whether to wait for a receiver that is down
    scans: int | None  # None for as many as are read
    stage: Callable[[], tuple[str, float]] | None = None  # the progress to tell in place of a count


Listen = Callable[[Wanted, Progress], Generator[Scan, None, None]]
"""How a use case, which has no broker, gets live scans."""


class VisitRecorder:
    """One stop or one walk. Its scans share an id, by which a mistaken visit is removed."""

    def __init__(self, kind: Kind, floor: str | None, room: str | None) -> None:
        self.id = f"{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(3)}"
        self.frames: list[SurveyFrame] = []
        self.kind, self._floor, self._room = kind, floor, room

    def add(self, scan: Scan, point: Sequence[float | None] | None) -> SurveyFrame:
        """The frame for its next scan, at a point in metres."""
        x, y = point or (None, None)
        frame = SurveyFrame(
            id=f"{self.id}-{len(self.frames) + 1}",
            visit=self.id,
            kind=self.kind,
            t=scan.t,
            rssi=scan.levels,
            move=scan.move,
            range=scan.range,
            x=x,
            y=y,
            floor=self._floor,
            room=self._room,
        )
        self.frames.append(frame)
        return frame
