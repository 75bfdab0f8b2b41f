"""Decodes frames, and groups them by the device that they concern."""

import zlib
from collections import defaultdict
from collections.abc import Iterable, Mapping

from msgspec import Struct

from radiofix_schemas.frames import FixFrame, FrameError, HeardFrame, Move, ScanFrame, decode
from radiofix_schemas.names import transmitter_id
from radiofix_worker.clock import SiteClock
from radiofix_worker.ingest.fair_queue import Arrival
from radiofix_worker.ingest.receivers import Receivers
from radiofix_worker.observability.metrics import Metrics


class Scanned(Struct):
    """A device's own scan."""

    frame: ScanFrame
    checksum: int
    received: float
    qos: int
    overdue: bool = False  # it has waited too long to be answered as live


class SharedFix(Struct):
    """A fix that a device worked out itself."""

    frame: FixFrame
    checksum: int
    received: float
    qos: int
    overdue: bool = False


class Heard(Struct):
    """One receiver's report of one device."""

    receiver: str
    rssi: float | None
    t: float
    received: float
    lag: float = 0.0  # seconds for which it had waited, if it is from a backlog
    range: float | None = None  # metres
    move: Move | None = None
    battery: tuple[float | None, float | None] | None = None  # per cent and volts


Input = Scanned | SharedFix | Heard
Batch = dict[str, list[Input]]
"""By device, in order of arrival. An empty list means that only its deadline is due."""


def decode_by_device(
    arrivals: Iterable[Arrival],
    enrolled: Mapping[str, str],
    receivers: Receivers,
    clock: SiteClock,
    metrics: Metrics,
) -> Batch:
    """One site's batch, timed on its clock. Unenrolled addresses are dropped."""
    batch: Batch = defaultdict(list)
    wall_offset = clock.wall_offset()
    for (site, channel, name), payload, qos, arrived, overdue in arrivals:
        received = clock.at(arrived)
        try:
            if channel == "scan":
                frame = decode(ScanFrame, payload)
                batch[name].append(Scanned(frame, zlib.crc32(payload), received, qos, overdue))
            elif channel == "fix":
                fix = decode(FixFrame, payload)
                batch[name].append(SharedFix(fix, zlib.crc32(payload), received, qos, overdue))
            else:
                frame, receiver = decode(HeardFrame, payload), transmitter_id(name)
                rssi, ranges, moves = frame.rssi, frame.range or {}, frame.moves or {}
                heard = {**rssi, **ranges, **moves} if ranges or moves else rssi
                known = list(filter(enrolled.__contains__, heard))
                wall = received + wall_offset
                strangers = bool(frame.others) or len(known) < max(1, len(heard))
                receivers.note_report(receiver, wall, strangers=strangers)
                lag = receivers.lag(receiver, frame, received, wall_offset)
                rival = not lag and receivers.is_rival(receiver, frame, received)
                if not (lag or rival):
                    receivers.deliveries.count(receiver, frame, known, wall)
                has_batteries = frame.batteries or frame.voltages
                for address in () if rival else known:
                    more = ranges.get(address), moves.get(address)
                    report = Heard(receiver, rssi.get(address), frame.t, received, lag, *more)
                    if has_batteries:
                        report.battery = _battery(frame, address)
                    batch[enrolled[address]].append(report)
        except (FrameError, ValueError) as error:
            metrics.drop(site, "bad_frame", f"bad frame on {channel}/{name}: {error}")
    return batch


def _battery(frame: HeardFrame, address: str) -> tuple[float | None, float | None] | None:
    told = (frame.batteries or {}).get(address), (frame.voltages or {}).get(address)
    return None if told == (None, None) else told
