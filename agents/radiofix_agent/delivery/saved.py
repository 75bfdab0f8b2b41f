"""The backlog's copy on disk, which outlives the program. It exists only during an outage."""

import logging
import secrets
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

import msgpack
from pydantic import BaseModel

from radiofix_agent.delivery.kept import KEEP_SECONDS, Kept
from radiofix_agent.delivery.moments import Moment
from radiofix_agent.spool import Spool

log = logging.getLogger(__name__)

# A worker could take a younger frame for a live one, and its boot id for a second agent's.
YOUNGEST_SECONDS = 12.0


class _Segment(BaseModel):
    """One file: msgpack inside zlib, whose checksum shows damage."""

    v: Literal[1] = 1
    written: Moment
    frames: list[tuple[str, float, float, bytes]]  # topic, t, age when written, compressed frame


class SavedBacklog:
    """Segments are written once and deleted whole, as in a log, to spare a flash card.

    A disk that fails is logged, and the backlog stays in memory.
    """

    def __init__(self, folder: Path) -> None:
        self.dropped = 0
        """How many frames of an earlier run were too old, or of an age that cannot be known."""
        self._spool = Spool(folder, ".backlog")
        self._saved: dict[str, list[Kept]] = {}
        self._earlier: dict[str, _Segment] = {}  # of earlier runs, and not yet restored
        self._has_warned = False
        with self._tolerating_faults():
            self._spool.remove_drafts()
            for name in self._spool.ids():
                self._read(name)

    def restore(self) -> list[Kept]:
        """The frames of earlier runs whose age has become known, oldest first.

        After a reboot that takes a right wall clock, so they may have to wait for NTP.
        """
        if not self._earlier:
            return []
        now, restored = Moment.now(), []
        for name, segment in list(self._earlier.items()):
            waited = now.since(segment.written)
            if waited is None:
                if segment.written.wall is None or now.elapsed > KEEP_SECONDS:
                    self._give_up(name)
            elif waited > KEEP_SECONDS:
                self._give_up(name)
            elif waited >= YOUNGEST_SECONDS:
                self._saved[name] = [
                    Kept(topic, t, now.elapsed - waited - age, packed)
                    for topic, t, age, packed in self._earlier.pop(name).frames
                ]
                restored += self._saved[name]
        return sorted(restored, key=lambda kept: kept.made)

    def add(self, frames: Mapping[int, Kept]) -> None:
        """Write those of the frames, given by number, that are not on disk yet."""
        saved = {kept.number for segment in self._saved.values() for kept in segment}
        if new := [frames[number] for number in sorted(frames.keys() - saved)]:
            now, name = Moment.now(), secrets.token_hex(8)
            rows = [(kept.topic, kept.t, now.elapsed - kept.made, kept.packed) for kept in new]
            fields = _Segment(written=now, frames=rows).model_dump()
            with self._tolerating_faults():
                self._spool.add(name, zlib.compress(msgpack.packb(fields), level=1))
                self._saved[name] = new

    def keep_only(self, frames: Mapping[int, Kept]) -> None:
        """Delete each segment that holds none of these frames."""
        for name, segment in list(self._saved.items()):
            if not any(kept.number in frames for kept in segment):
                del self._saved[name]
                self._remove(name)

    def _read(self, name: str) -> None:
        try:
            fields = msgpack.unpackb(zlib.decompress(self._spool.payload(name)))
            self._earlier[name] = _Segment.model_validate(fields)
        except (ValueError, zlib.error):
            log.warning("dropped a part of the saved backlog: damaged, or from a later release")
            self._remove(name)

    def _give_up(self, name: str) -> None:
        self.dropped += len(self._earlier.pop(name).frames)
        self._remove(name)

    def _remove(self, name: str) -> None:
        with self._tolerating_faults():
            self._spool.remove(name)

    @contextmanager
    def _tolerating_faults(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            if not self._has_warned:
                self._has_warned = True
                log.warning(
                    "cannot keep the backlog in %s (%s), so a restart would lose it",
                    self._spool.folder,
                    error.strerror,
                )
