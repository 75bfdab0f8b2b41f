"""Survey frames: scans with their place."""

import secrets
import time
from collections.abc import Sequence

from radiofix_schemas.frames import Kind, Scan, SurveyFrame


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
