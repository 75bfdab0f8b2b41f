"""Puts the steps and bearings that a phone's app sends in order, and between its scans. No I/O."""

import math
import secrets
from collections.abc import Iterator
from itertools import count

from radiofix_agent.bridge.report import Motion
from radiofix_agent.dead_reckoning import DeadReckoning
from radiofix_schemas.frames import ScanFrame

HOLD_SECONDS = 1.5  # for a batch that the next has overtaken; they come a second apart
MOVE_SECONDS = 1.0  # the least from a frame to one with a move alone
NEAR_SCAN_SECONDS = 0.5  # steps this shortly before a scan go with it
BEHIND_SECONDS = 5.0  # a time further behind the newest is old; if all are for this long, it is not
FEW_STEPS = 12  # a count that falls from no more than this is no total


class PhoneMoves:
    """Frames are numbered, so that a worker knows of a lost move. `now` is on a monotonic clock."""

    def __init__(self) -> None:
        self.heard_at = 0.0
        self._start()

    def _start(self) -> None:
        self._waiting: list[tuple[Motion, float]] = []
        self._newest = self._current_at = self._frame_t = self._scan_t = self._read_t = -math.inf
        self._begin_session(None)

    def _begin_session(self, session: str | None) -> None:
        """Its count starts anew. Steps since the last are lost, which a new boot id tells."""
        self._session, self._reckoning = session, DeadReckoning()
        self._boot, self._sequence = secrets.token_hex(4), count()
        self._last_count: Motion | None = None
        self._total, self._is_total = 0, True

    def add(self, motion: Motion, now: float) -> None:
        """Take a reading, which waits until earlier ones can no longer be expected."""
        self.heard_at = now
        if self._is_current(motion.t, now):
            self._waiting.append((motion, now))

    def due(self, now: float, next_scan: float) -> Iterator[ScanFrame]:
        """The moves that have waited, and are clear of the time of a scan that is still open."""
        waited = [motion.t for motion, at in self._waiting if now - at >= HOLD_SECONDS]
        until = min(max(waited, default=-math.inf), next_scan - NEAR_SCAN_SECONDS)
        return self._reckon(until, until)

    def up_to(self, scan: ScanFrame, now: float) -> Iterator[ScanFrame]:
        """The moves before a scan, and then the scan with the rest of them."""
        if not self._is_current(scan.t, now) or scan.t < self._scan_t:
            if scan.t < self._frame_t:  # for history
                yield scan
        elif scan.t > self._scan_t:  # else it is doubled
            self._scan_t = scan.t
            yield from self._reckon(scan.t, scan.t - NEAR_SCAN_SECONDS)
            yield self._frame(max(scan.t, self._frame_t + 0.001), scan.rssi)

    def _is_current(self, t: float, now: float) -> bool:
        if t < self._newest - BEHIND_SECONDS:
            if now - self._current_at <= BEHIND_SECONDS:
                return False
            self._start()  # its clock has been set back
        self._newest, self._current_at = max(self._newest, t), now
        return True

    def _reckon(self, until: float, frames_until: float) -> Iterator[ScanFrame]:
        ready = sorted((one for one, _ in self._waiting if one.t <= until), key=lambda one: one.t)
        self._waiting = [each for each in self._waiting if each[0].t > until]
        for motion in ready:
            if motion.session != self._session:
                if motion.t < self._read_t:  # a straggler from the one before
                    continue
                self._begin_session(motion.session)
            self._read_t = max(self._read_t, motion.t)
            if motion.bearing is not None:
                self._reckoning.face(motion.t, motion.bearing)
            else:
                self._count(motion)
            if (
                self._reckoning.has_moved
                and self._frame_t + MOVE_SECONDS <= motion.t <= frames_until
            ):
                yield self._frame(motion.t, {})

    def _count(self, motion: Motion) -> None:
        """Android and iOS both give a total, but the app does not promise one."""
        last, steps = self._last_count, motion.steps
        if last and motion.t <= last.t:
            return
        if last:
            self._is_total = steps > FEW_STEPS or (
                self._is_total and not steps < last.steps <= FEW_STEPS
            )
            self._total += steps - last.steps if self._is_total else steps
        self._last_count = motion
        self._reckoning.count(motion.t, self._total)

    def _frame(self, t: float, rssi: dict[str, float]) -> ScanFrame:
        self._frame_t, move = round(t, 3), self._reckoning.take(t)
        return ScanFrame.model_construct(
            t=self._frame_t, rssi=rssi, move=move, boot=self._boot, seq=next(self._sequence)
        )
