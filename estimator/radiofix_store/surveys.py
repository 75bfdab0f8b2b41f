"""A site's survey scans."""

import secrets
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import msgpack

from radiofix_schemas.frames import Kind, SurveyFrame, encode
from radiofix_store.backend import KeyValueStore, StoreError, TableKey

SCANS = "survey_scans"
MAX_SCANS = 1_000_000  # fifty times the largest public survey


class Surveyed(NamedTuple):
    """A survey scan and the device that made it."""

    device: str
    frame: SurveyFrame

    @property
    def visit(self) -> str:
        """The stop or walk that it belongs to. A scan that names none stands alone."""
        return self.frame.visit or self.frame.id


class Visit(NamedTuple):
    """The scans of one stop or one walk."""

    id: str
    device: str
    kind: Kind
    scans: int
    first: SurveyFrame
    last: SurveyFrame


class Surveys:
    """A scan is known by its device and id, so storing it twice changes nothing."""

    def __init__(self, kv: KeyValueStore) -> None:
        self._kv = kv

    def add(self, scans: Iterable[tuple[str, SurveyFrame]]) -> None:
        """Store devices' scans. Once this returns, they survive a crash."""
        cells = {_cell(device, frame): encode(frame) for device, frame in scans}
        if self.count() + len(cells) > MAX_SCANS:
            raise StoreError(
                f"a site holds at most {MAX_SCANS:,} survey scans; remove some visits first"
            )
        self._kv.write(cells)

    def count(self) -> int:
        """How many scans there are."""
        return self._kv.count(SCANS)

    def scans(self, kind: Kind | None = None) -> list[Surveyed]:
        """Every scan, or those of one kind, by time."""
        scans = [  # not `decode`: RSSI is stored as floats, so a frame can outgrow its limit
            Surveyed(key.partition("/")[0], SurveyFrame.model_validate(msgpack.unpackb(payload)))
            for key, payload in self._kv.items(SCANS)
        ]
        scans.sort(key=lambda scan: (scan.frame.t, scan.device, scan.frame.id))
        return [scan for scan in scans if kind in (None, scan.frame.kind)]

    def visits(self) -> list[Visit]:
        """Every visit, the oldest first."""
        groups = defaultdict(list)
        for scan in self.scans():
            groups[scan.visit, scan.device].append(scan.frame)
        return [
            Visit(visit, device, frames[0].kind, len(frames), frames[0], frames[-1])
            for (visit, device), frames in groups.items()
        ]

    def remove(self, visit: str, device: str | None = None) -> int:
        """Delete a visit, and say how many scans it had."""
        own = [s for s in self.scans() if s.visit == visit and device in (None, s.device)]
        if len(devices := {scan.device for scan in own}) > 1:
            raise StoreError(
                f"{len(devices)} devices have a visit {visit!r}", hint="name one with --device"
            )
        self.discard(own)
        return len(own)

    def discard(self, scans: Iterable[Surveyed]) -> None:
        """Delete exactly these scans."""
        self._kv.write({_cell(*scan): None for scan in scans})

    def anonymise(self, device: str) -> int:
        """Keep a device's scans, but not who made them or when. Say how many there were."""
        own = [scan for scan in self.scans() if scan.device == device]
        alias = f"forgotten-{secrets.token_hex(4)}"
        visits: dict[str, tuple[str, float]] = {}
        changes: dict[TableKey, bytes | None] = {}
        for number, scan in enumerate(own):
            visit, start = visits.setdefault(scan.visit, (secrets.token_hex(4), scan.frame.t))
            blank = {"id": str(number), "visit": visit, "t": scan.frame.t - start}
            frame = scan.frame.model_copy(update=blank)
            changes |= {_cell(*scan): None, _cell(alias, frame): encode(frame)}
        self._kv.write(changes)
        return len(own)


def _cell(device: str, frame: SurveyFrame) -> TableKey:
    return SCANS, f"{device}/{frame.id}"
