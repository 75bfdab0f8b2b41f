"""Surveying by walking: the page marks each turn, and scans are placed along the legs between."""

import threading
from contextlib import closing

from pydantic import BaseModel, ConfigDict, Field

from radiofix_broker import Broker
from radiofix_broker.client.capture import Capture
from radiofix_broker.client.clock import steady_clock
from radiofix_broker.client.walks import Point, along_walk
from radiofix_schemas.errors import RadiofixError
from radiofix_schemas.names import Label, Metres, Name
from radiofix_schemas.progress import Progress
from radiofix_schemas.visit import VisitRecorder
from radiofix_site.devices.renaming import sending_name
from radiofix_site.modelling.stops import Recorded, is_in_use, kind_of, save
from radiofix_store import Store

LONGEST_LEG_SECONDS = 300.0  # after which it ends by itself, at its last turn
MAX_TURNS = 2_000


class Turn(BaseModel):
    """Where the walker is at this moment."""

    model_config = ConfigDict(allow_inf_nan=False)

    x: Metres
    y: Metres


class End(Turn):
    """Where the walker stopped."""

    seconds_ago: float = Field(default=0.0, ge=0, description="Since stopping there")


class WalkStart(Turn):
    """A device that sets off."""

    device: Name
    floor: Label | None = None


class Walk:
    """Its turns are timed by the server, as its scans are, so no phone's clock matters."""

    def __init__(self, start: WalkStart) -> None:
        self.start, self.points = start, [Point(start.x, start.y)]
        self.finish = threading.Event()
        self._clock = steady_clock()
        self._marks = [self._clock()]

    def mark(self, turn: Turn, seconds_ago: float = 0.0) -> None:
        """Say that the walker has reached a point."""
        if len(self.points) >= MAX_TURNS and not isinstance(turn, End):
            raise RadiofixError(f"a walk has at most {MAX_TURNS:,} turns; finish this one")
        self.points.append(Point(turn.x, turn.y))
        self._marks.append(max(self._clock() - seconds_ago, self._marks[-1]))

    def record(self, broker: Broker, store: Store, progress: Progress) -> Recorded:
        """Store the scans from the first mark to the last, once it is finished."""
        device, kind = self.start.device, kind_of(store, self.start.device)
        sender = device if kind == "heard" else sending_name(store, device)
        capture = Capture(sender, kind, 0.0, 0.0, is_in_use(store), self.finish, stage=self._stage)
        scans = []
        with closing(capture.scans(broker, store.site_name, progress)) as arriving:
            for scan in arriving:
                scans.append(scan._replace(t=round(self._clock(), 3)))
                if self._clock() - self._marks[-1] > LONGEST_LEG_SECONDS:
                    break
        visit = VisitRecorder(kind, self.start.floor, None)
        for scan, point in along_walk(scans, self.points, self._marks):
            visit.add(scan, point)
        if not visit.frames:
            raise RadiofixError(
                "no scan came between the first tap and the last, so none is stored"
            )
        left_out = sum(not scan.is_move_only for scan in scans) - len(visit.frames)
        return save(store, device, visit, progress).model_copy(update={"left_out": left_out})

    def _stage(self) -> tuple[str, float]:
        return "Walk at a steady pace, and tap each turn", 0.0
