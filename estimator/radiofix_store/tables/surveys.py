"""A site's survey scans."""

import secrets
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache
from typing import NamedTuple

import msgpack

from radiofix_schemas.frames import Kind, SurveyFrame, encode
from radiofix_store.backends.base import StoreError, TableKey
from radiofix_store.names.register import Register
from radiofix_store.tables.register import Cells, NamedRole

SCANS = "survey_scans"
MAX_SCANS = 1_000_000  # fifty times the largest public survey
FROM_FILE = "up-"  # starts the id of each scan that came from the site's survey file
IMPORT = ".import-"  # in the id of an imported scan, before that of its import
FORGOTTEN = "forgotten-"  # starts the alias of a device that has been forgotten
MAX_PAUSE = 900.0  # seconds between anonymous scans: long enough to end a visit, and no date


class SurveysFullError(StoreError):
    """A site has no room for more scans, so trying again will not help."""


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
    path: list[tuple[float, float]]  # its distinct positions


class Surveys(NamedRole):
    """A scan is known by its device and id, so storing it twice changes nothing."""

    backed_up = (SCANS,)

    def add(
        self, scans: Iterable[tuple[str, SurveyFrame]], *, replacing: Iterable[Surveyed] = ()
    ) -> None:
        """Store devices' scans and delete others, at once. On return, that survives a crash."""
        new, gone = [*scans], [*replacing]

        def change(draft: Register) -> Cells:
            enter, device_id = cache(draft.enter), cache(draft.devices.claim)
            old = {_cell(draft.devices.id(device), frame) for device, frame in gone}
            cells = {}
            for device, frame in new:
                floor = frame.floor and draft.floors.now(frame.floor)  # a surveyor may not know yet
                floor, room = enter(floor, frame.room, "survey" if frame.x is None else "map")
                stored = frame.model_copy(update={"floor": floor, "room": room})
                cells[_cell(device_id(device), frame)] = encode(stored)
            if self.count() + len(cells) - len(old) > MAX_SCANS:  # a repeat takes no room
                self.check_room(
                    sum(cell in old or not self._kv.get(*cell) for cell in cells) - len(old)
                )
            if places := {(f.floor, f.room) for _, f in gone} - {(f.floor, f.room) for _, f in new}:
                kept = (scan for key, scan in self._kv.items(SCANS) if (SCANS, key) not in old)
                ids = {(one.get("floor"), one.get("room")) for one in map(msgpack.unpackb, kept)}
                for place in places - {draft.name(*one) for one in ids}:
                    draft.unsurvey(*place)
            return dict.fromkeys(old) | cells

        self._names.write(change)

    def check_room(self, more: int) -> None:
        """Refuse to hold so many more scans, if that is over the limit."""
        if more > 0 and self.count() + more > MAX_SCANS:
            raise SurveysFullError(
                f"a site holds at most {MAX_SCANS:,} survey scans; remove some visits first"
            )

    def count(self) -> int:
        """How many scans there are."""
        return self._kv.count(SCANS)

    def scans(self, kind: Kind | None = None) -> list[Surveyed]:
        """Every scan, or those of one kind, by time."""
        stored, register = [*self._kv.items(SCANS)], self._names.get()
        name, is_removed, scans = register.name, cache(register.is_removed), []
        for key, payload in stored:
            # Not `decode`: RSSI is stored as floats, so a frame can outgrow its limit.
            fields = msgpack.unpackb(payload)
            floor, room = fields.get("floor"), fields.get("room")
            mapped = "x" in fields
            room = None if mapped and is_removed(floor, room) else room
            fields["floor"], fields["room"] = name(floor, room, mapped=mapped)
            device = register.devices.name(key.partition("/")[0])
            scans.append(Surveyed(device, SurveyFrame.model_validate(fields)))
        scans.sort(key=lambda scan: (scan.frame.t, scan.device, scan.frame.id))
        return [scan for scan in scans if kind in (None, scan.frame.kind)]

    def visits(self) -> list[Visit]:
        """Every visit, the oldest first."""
        groups = defaultdict(list)
        for scan in self.scans():
            groups[scan.visit, scan.device].append(scan.frame)
        return [
            Visit(visit, device, frames[0].kind, len(frames), frames[0], frames[-1], _path(frames))
            for (visit, device), frames in groups.items()
        ]

    def remove(self, visit: str, device: str | None = None) -> int:
        """Delete a visit, and say how many scans it had."""
        own = [s for s in self.scans() if s.visit == visit and device in (None, s.device)]
        if len(devices := {scan.device for scan in own}) > 1:
            raise StoreError(
                f"{len(devices)} devices have a visit {visit!r}", hint="name one with --device"
            )
        self.add((), replacing=own)
        return len(own)

    def anonymise(self, device: str) -> int:
        """Keep a device's scans, but not who made them or when. Say how many there were."""
        own = [scan for scan in self.scans() if scan.device == device]
        self.add(anonymous([scan.frame for scan in own]), replacing=own)
        return len(own)


def anonymous(frames: Sequence[SurveyFrame]) -> list[Surveyed]:
    """One device's scans, given in order of time, under a new alias and on a clock from 0."""
    alias, scans, clock = FORGOTTEN + secrets.token_hex(4), [], 0.0
    visits: defaultdict[str, str] = defaultdict(lambda: secrets.token_hex(4))
    for number, frame in enumerate(frames):
        clock += min(frame.t - frames[max(number - 1, 0)].t, MAX_PAUSE)
        origin = FROM_FILE if frame.id.startswith(FROM_FILE) else ""
        own = "".join(frame.id.partition(IMPORT)[1:])
        blank = {
            "id": f"{origin}{number:07}{own}",
            "visit": visits[frame.visit or frame.id],
            "t": clock,
        }
        scans.append(Surveyed(alias, frame.model_copy(update=blank)))
    return scans


def _path(frames: Sequence[SurveyFrame]) -> list[tuple[float, float]]:
    return [*dict.fromkeys((f.x, f.y) for f in frames if f.x is not None and f.y is not None)]


def _cell(device: str, frame: SurveyFrame) -> TableKey:
    return SCANS, f"{device}/{frame.id}"
