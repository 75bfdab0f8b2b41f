"""Decodes msgpack frames, and groups them by the device that they concern."""

import zlib
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from radiofix_schemas.frames import FixFrame, FrameError, HeardFrame, ScanFrame, decode
from radiofix_schemas.names import transmitter_id
from radiofix_worker.ingest.fair_queue import Arrival
from radiofix_worker.observability.metrics import Metrics


class Scanned(NamedTuple):
    """A device's own scan."""

    frame: ScanFrame
    checksum: int
    received: float
    qos: int


class SharedFix(NamedTuple):
    """A fix that a device worked out itself."""

    frame: FixFrame
    checksum: int
    received: float
    qos: int


class Heard(NamedTuple):
    """One receiver's report of one device."""

    receiver: str
    rssi: float
    t: float
    received: float


Input = Scanned | SharedFix | Heard
Batch = dict[str, list[Input]]
"""By device, in order of arrival. An empty list means that only its deadline is due."""


def decode_by_device(
    arrivals: Iterable[Arrival], enrolled: Mapping[str, str], metrics: Metrics
) -> tuple[Batch, dict[str, float]]:
    """One site's batch, and when each receiver reported. Unenrolled addresses are dropped."""
    batch: Batch = defaultdict(list)
    receivers = {}
    for (site, channel, name), payload, qos, received in arrivals:
        try:
            if channel == "scan":
                frame = decode(ScanFrame, payload)
                batch[name].append(Scanned(frame, zlib.crc32(payload), received, qos))
            elif channel == "fix":
                fix = decode(FixFrame, payload)
                batch[name].append(SharedFix(fix, zlib.crc32(payload), received, qos))
            else:
                frame, receiver = decode(HeardFrame, payload), transmitter_id(name)
                receivers[receiver] = received
                for address in filter(enrolled.__contains__, frame.rssi):
                    report = Heard(receiver, frame.rssi[address], frame.t, received)
                    batch[enrolled[address]].append(report)
        except (FrameError, ValueError) as error:
            metrics.drop(site, "bad_frame", f"bad frame on {channel}/{name}: {error}")
    return batch, receivers
