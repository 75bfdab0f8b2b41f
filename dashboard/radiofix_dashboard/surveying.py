"""Surveying from the page: a device stands at a place, and its next scans are stored."""

import math
import secrets
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing

from pydantic import BaseModel, ConfigDict, Field

from radiofix_broker import Broker
from radiofix_dashboard.jobs import Progress
from radiofix_dashboard.listening import listen
from radiofix_dashboard.live.statuses import Statuses
from radiofix_schemas import topics
from radiofix_schemas.errors import RadiofixError
from radiofix_schemas.frames import Kind, ScanFrame, SurveyFrame
from radiofix_schemas.names import Label, Metres, Name
from radiofix_store import Store

TAG_SETTLE_SECONDS = 15.0  # ESPresense smooths each level over this long
PATIENCE_SECONDS = 60.0  # for the next scan; Android may scan only twice a minute
BURST_SPEED = 4.0  # scans that come this many times faster than they were taken had been queued
JITTER_SECONDS = 0.25
RETIRED_SECONDS = 86_400.0  # a receiver that has been down this long is taken as gone for good


class Stop(BaseModel):
    """A device that stands still at a place: x and y, a room, or both."""

    model_config = ConfigDict(allow_inf_nan=False)

    device: Name = Field(description="One that scans, or an enrolled tag")
    x: Metres | None = None
    y: Metres | None = None
    floor: Label | None = None
    room: Label | None = None
    scans: int = Field(default=5, ge=1, le=500)
    settle: float | None = Field(
        default=None, ge=0, le=60, description="Seconds to wait first: 15 for a tag, else none"
    )

    def frame(self, kind: Kind) -> SurveyFrame:
        """The survey frame of this stop, yet without a scan."""
        visit = secrets.token_hex(4)
        place = self.model_dump(include={"x", "y", "floor", "room"})
        return SurveyFrame(id=visit, visit=visit, kind=kind, t=0.0, rssi={}, **place)


class Recorded(BaseModel):
    """What a stop added to the survey."""

    visit: str
    device: str
    scans: int
    heard: int = Field(description="How many transmitters, or receivers for a tag")


def record(
    broker: Broker, store: Store, statuses: Statuses, stop: Stop, progress: Progress
) -> Recorded:
    """Store the device's next scans as one visit. Nothing is stored if it is cancelled."""
    is_tag = stop.device in store.enrolment.names().values()
    blank = stop.frame("heard" if is_tag else "scan")
    reported = store.health.receivers() if is_tag else {}

    def checked(stage: str, done: float) -> None:
        _require_receivers(statuses, reported)
        progress(stage, done)

    scans = _collect(broker, store.site_name, stop, checked, is_tag=is_tag)
    frames = [
        blank.model_copy(update={"id": f"{blank.id}-{number}", "t": when, "rssi": levels})
        for number, (when, levels) in enumerate(scans)
    ]
    progress("Saving", 1.0)
    store.surveys.add((stop.device, frame) for frame in frames)
    heard = {name for frame in frames for name in frame.rssi}
    return Recorded(visit=blank.id, device=stop.device, scans=len(frames), heard=len(heard))


def _require_receivers(statuses: Statuses, reported: Mapping[str, float]) -> None:
    """A survey takes a receiver's silence for distance, so none that is in use may be down."""
    now = time.time()
    for part in statuses.parts("status/receiver", now):
        in_use = now - reported.get(part.name.lower(), 0.0) < RETIRED_SECONDS
        if in_use and part.condition != "working":
            raise RadiofixError(
                f"the receiver {part.name} is down, so nothing was stored. Mend it; if it is gone"
                " for good, wait a day or use `radiofix survey --tag NAME --without RECEIVER`"
            )


def _collect(
    broker: Broker, site: str, stop: Stop, progress: Progress, *, is_tag: bool
) -> list[tuple[float, dict[str, float]]]:
    settle = stop.settle if stop.settle is not None else TAG_SETTLE_SECONDS * is_tag
    settled = last = time.time() + settle
    scans: list[tuple[float, dict[str, float]]] = []
    channel: topics.Channel = "merged" if is_tag else "scan"
    with closing(listen(broker, topics.topic(site, channel, stop.device), ScanFrame)) as frames:
        for frame in _fresh(frames):
            now = time.time()
            if now < settled:
                progress("Waiting for the levels to settle", 1 - (settled - now) / settle)
                continue
            if frame:
                scans.append((now, frame.rssi))
                last = now
            kept = scans[1:]  # the first may have begun before the device stood here
            if len(kept) == stop.scans or now - last > PATIENCE_SECONDS:
                break
            stage = f"Scan {len(kept)} of {stop.scans}" if kept else f"Waiting for {stop.device}"
            progress(stage, len(kept) / stop.scans)
    if not kept:
        sender = "a receiver hears it and a worker runs" if is_tag else "its agent runs"
        raise RadiofixError(f"no scans came from {stop.device}; check that {sender}")
    return kept


def _fresh(frames: Iterable[tuple[str, ScanFrame] | None]) -> Iterator[ScanFrame | None]:
    """None in place of the scans that an agent queued while offline, perhaps on its way here.

    They are told by their pace, since the device's clock may be wrong.
    """
    taken, arrived = math.inf, 0.0
    for heard in frames:
        if heard is None:
            yield None
            continue
        frame, now = heard[1], time.monotonic()
        queued = frame.t - taken > BURST_SPEED * (now - arrived) + JITTER_SECONDS
        taken, arrived = frame.t, now
        yield None if queued else frame
