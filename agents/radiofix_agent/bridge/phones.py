"""Gathers the single readings that phones' apps send into scans. No I/O."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from statistics import fmean
from typing import Literal

from radiofix_agent.bridge.phone_moves import PhoneMoves
from radiofix_agent.bridge.report import (
    Motion,
    PhoneReading,
    Report,
    UnreadableError,
    dbm,
    unix_time,
)
from radiofix_agent.radio import OPT_OUT_SUFFIX
from radiofix_schemas.frames import ScanFrame
from radiofix_schemas.limits import MAX_TRANSMITTERS
from radiofix_schemas.names import check_name, spell_id

BURST_SECONDS = 0.3  # at most, between the stamps of two access points of one Wi-Fi scan
WINDOW_SECONDS = 2.0  # of Bluetooth, which comes all the time; most beacons advertise in it
REORDER_SECONDS = 10.0  # a Bluetooth reading further back than this begins a scan of its own
# A scan is complete when nothing has come for this long. Bluetooth comes in batches a second apart.
QUIET_SECONDS = {"wifi": 1.0, "bluetooth": 2.5}
# Scans of either radio in turn would each look like the other's silence, so Wi-Fi is preferred.
WIFI_HOLDS_SECONDS = 150.0  # Android may pause its scans for two minutes


def note_reading(
    report: Report,
    phone: str,
    radio: Literal["wifi", "bluetooth"],
    address: str,
    rssi: object,
    time: object,
    *,
    ssid: str | None = None,
    beacon: str | None = None,
) -> None:
    """Add a reading to a report. A network's name serves only to leave out those that ask so."""
    if (t := unix_time(time)) is None:
        raise UnreadableError("its time is neither ISO text nor Unix time")
    if (level := dbm(rssi)) is not None and not (ssid or "").lower().endswith(OPT_OUT_SUFFIX):
        reading = PhoneReading(check_name(phone), radio, spell_id(address), level, t, beacon)
        report.readings.append(reading)


@dataclass(slots=True)
class PhoneScans:
    """Groups one phone's readings into scans. `now` is on a monotonic clock."""

    _heard_at: float = 0.0
    _wifi_at: float = -float("inf")
    _open: list[PhoneReading] = field(default_factory=list)
    _addresses: set[str] = field(default_factory=set)
    _moves: PhoneMoves | None = None

    @property
    def heard_at(self) -> float:
        """When it last sent anything of use."""
        return max(self._heard_at, self._moves.heard_at if self._moves else 0.0)

    def add_motion(self, motion: Motion, now: float) -> None:
        """Take a reading of its step counter or compass."""
        self._moves = self._moves or PhoneMoves()
        self._moves.add(motion, now)

    def add(self, reading: PhoneReading, now: float) -> Iterator[ScanFrame]:
        """Take a reading, and give any scan that it shows to be complete."""
        if reading.radio == "wifi":
            self._wifi_at = now
        elif now - self._wifi_at < WIFI_HOLDS_SECONDS:
            return
        if self._open and not self._belongs(reading):
            yield from self._finish(now)
        self._open.append(reading)
        self._addresses.add(reading.address)
        self._heard_at = now

    def due(self, now: float) -> Iterator[ScanFrame]:
        """The open scan, once nothing more comes, and any moves."""
        if self._open and now - self._heard_at >= QUIET_SECONDS[self._open[0].radio]:
            yield from self._finish(now)
        if self._moves:
            yield from self._moves.due(now, self._open[0].t if self._open else math.inf)

    def _finish(self, now: float) -> Iterator[ScanFrame]:
        scan = self._close()
        yield from self._moves.up_to(scan, now) if self._moves else [scan]

    def _belongs(self, reading: PhoneReading) -> bool:
        first, last = self._open[0], self._open[-1]
        if reading.radio != first.radio or len(self._open) >= MAX_TRANSMITTERS:
            return False
        if reading.radio == "bluetooth":
            return -REORDER_SECONDS < reading.t - first.t < WINDOW_SECONDS
        # A message may come twice, but with the same stamp.
        again = reading.address in self._addresses and reading.t > last.t
        return abs(reading.t - last.t) <= BURST_SECONDS and not again

    def _close(self) -> ScanFrame:
        readings, self._open, self._addresses = self._open, [], set()
        # A beacon sends other frames between those that name it, and its iBeacon id sorts last.
        beacons = dict(sorted((one.address, one.beacon) for one in readings if one.beacon))
        levels = defaultdict(list)
        for one in readings:
            levels[beacons.get(one.address, one.address)].append(one.rssi)
        rssi = {name: round(fmean(own), 1) for name, own in levels.items()}
        return ScanFrame.model_construct(t=round(max(one.t for one in readings), 3), rssi=rssi)
