"""Takes each located row to the filter that suits it, and that belief to a fix and a track."""

import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from msgspec import structs

from radiofix_estimator.core.arrays import Bools, Floats, Ints, rows_as_bytes
from radiofix_estimator.core.cached_readings import CachedReadings, Signatures
from radiofix_estimator.core.fixes import Fix, ScanFix
from radiofix_estimator.core.posterior import Located
from radiofix_estimator.core.scans import Scans
from radiofix_estimator.core.track_order import TrackOrder
from radiofix_estimator.tracking.belief_update import BeliefUpdater
from radiofix_estimator.tracking.moves.beliefs import (
    NAME,
    MoveUpdater,
    has_recent_move,
    has_recent_scan,
)
from radiofix_estimator.tracking.moves.reckoning import Moves
from radiofix_estimator.tracking.output import OutputFilter
from radiofix_estimator.tracking.reception import MAX_UNHEARD
from radiofix_estimator.tracking.smoothing import rts_smooth
from radiofix_estimator.tracking.track import Belief, Output, Track
from radiofix_schemas.moves import is_absurd

_NO_FIX = {outside: Fix(outside=outside) for outside in (False, True)}
_NO_SCAN = ScanFix()
# With a floor that is not None, OutputFilter starts a track from its belief and not from its scan.
_FROM_BELIEF = Output(floor="")


class Alone(NamedTuple):
    """Scans that were each located by itself, ready to be tracked."""

    scans: Scans
    offline: Collection[str]
    located: Located
    fixes: list[ScanFix]
    signatures: Signatures
    blank: Bools  # it has no RSSI and no range


class _Turn(NamedTuple):
    row: int
    track: Track
    gap: float  # seconds since the track's belief


_Updated = tuple[Belief, bytes, float, float]  # with its scan's signature, cached fraction and age


@dataclass(frozen=True)
class Stepper:
    """With no `reckoner`, moves are not used."""

    updater: BeliefUpdater
    reckoner: MoveUpdater | None
    output: OutputFilter

    def for_single_scans(self) -> Self:
        """One scan cannot tell how well a tag is usually heard."""
        return replace(self, updater=replace(self.updater, reception=None))

    def step(
        self, alone: Alone, rows: Sequence[int], gaps: Sequence[float], before: Sequence[Track]
    ) -> Iterator[tuple[Fix, Track]]:
        """The fix of each row, and its device's track after it."""
        fixed, outside = alone.located.fixed.tolist(), alone.located.outside.tolist()
        turns = [
            _Turn(row, track, max(gap, 0.0) + track.idle)
            for row, gap, track in zip(rows, gaps, before, strict=True)
        ]
        reckoned = self._reckoned(alone, turns)
        plain = [turn for turn in turns if fixed[turn.row] and turn.row not in reckoned]
        updated, output = self._updated(alone, plain), self.output
        for row, track, gap in turns:
            if fixed[row] or row in reckoned:
                belief, signature, repeated, age = reckoned.get(row) or next(updated)
                last = (
                    _FROM_BELIEF if belief.levels and track.output.floor is None else track.output
                )
                scan = alone.fixes[row] if fixed[row] else _NO_SCAN
                away = outside[row] if fixed[row] else track.outside
                shown = output.step(belief, last, scan, gap, repeated)
                fix = output.fix(belief, shown, scan, outside=away)
                yield fix, Track(belief, shown, signature, age, 0.0, away)
            elif self._stays(alone, row, track, gap):
                away = track.outside and not self.updater.reception
                fix = output.fix(track.belief, track.output, _NO_SCAN, outside=away)
                yield fix, structs.replace(track, idle=gap)
            else:
                away = track.outside or outside[row]
                yield _NO_FIX[outside[row]], structs.replace(track, idle=gap, outside=away)

    def _updated(self, alone: Alone, turns: list[_Turn]) -> Iterator[_Updated]:
        rows, gaps, now, cached = _caching(alone, turns)
        beliefs = self.updater.step(
            [turn.track.belief for turn in turns], alone.located, rows, gaps, cached.age, *alone[:2]
        )
        columns = rows_as_bytes(now), cached.fraction.tolist(), cached.age.tolist()
        yield from zip(beliefs, *columns, strict=True)

    def _reckoned(self, alone: Alone, turns: list[_Turn]) -> dict[int, _Updated]:
        """By row, for those that follow their moves."""
        if not self.reckoner or (
            alone.scans.moves is None and all(turn.track.belief.tracker != NAME for turn in turns)
        ):
            return {}
        chosen, moves, untold, fixed = [], [], [], alone.located.fixed.tolist()
        for turn in turns:
            row, track, gap = turn
            move = complex(*told) if (told := alone.scans.move(row)) else None
            move = None if move is None or is_absurd(abs(move), gap - track.idle) else move
            if fixed[row]:
                follows = move is not None or has_recent_move(track.belief, gap)
                follows &= alone.fixes[row].x is not None
            else:
                follows = move is not None and alone.blank[row] and math.isfinite(track.belief.x)
                follows &= has_recent_scan(track.belief, gap)
            if follows:
                chosen.append(turn)
                moves.append(move or 0j)
                untold.append(gap if move is None else track.idle)
        if not chosen:
            return {}
        rows, gaps, now, cached = _caching(alone, chosen)
        before = [turn.track.belief for turn in chosen]
        made = Moves(np.array(moves), gaps, np.array(untold))
        beliefs = self.reckoner.step(before, alone.located, rows, made, cached.age)
        columns = rows_as_bytes(now), cached.fraction.tolist(), cached.age.tolist()
        updated: Iterator[_Updated] = zip(beliefs, *columns, strict=True)
        return {
            row: new if fixed[row] else (new[0], old.signature, 0.0, old.age)
            for (row, old, _), new in zip(chosen, updated, strict=True)
        }

    def _stays(self, alone: Alone, row: int, track: Track, idle: float) -> bool:
        """Whether a device keeps its fix through a row with no readings, `idle` seconds after it.

        A tag does while no receiver hears it, and so does one whose move cannot be used.
        """
        if track.output.floor is None or not alone.blank[row]:
            return False
        if self.updater.reception:
            return idle <= MAX_UNHEARD
        return bool(alone.scans.move(row)) and has_recent_scan(track.belief, idle)

    def smooth(
        self, alone: Alone, order: TrackOrder, tracks: dict[int, Track], fixes: dict[int, Fix]
    ) -> None:
        """Replace the `fixes` of recorded tracks with ones that know their later rows too."""
        previous, rows = order.previous.tolist(), order.rows.tolist()
        used = [tracks[row].belief is not tracks[last].belief for row, last in enumerate(previous)]
        steps = TrackOrder.of(alone.scans, np.array(used, np.bool_))
        beliefs = {row: tracks[row].belief for row in steps.rows.tolist()}
        floors = len(alone.located.posterior.places.floors)
        rts_smooth(beliefs, steps, self.output.params, floors, self.output.areas.zones)
        if self.reckoner:
            self.reckoner.smooth(beliefs, steps)
        repeated = CachedReadings.along(alone.signatures, steps).fraction
        continued, belief, output = {*steps.previous.tolist()}, Belief(), Output()
        for row in rows:
            if used[row]:
                belief, scan = beliefs[row], alone.fixes[row]
                if steps.previous[row] < 0:
                    output = _FROM_BELIEF if belief.levels or row in continued else Output()
                # It is steady already: a growing margin would only delay changes of room.
                last = structs.replace(output, dwell=0.0)
                output = self.output.step(belief, last, scan, steps.gap[row], repeated[row])
            if used[row] or fixes[row] is not _NO_FIX[fixes[row].outside]:
                fix = fixes[row]
                fixes[row] = self.output.fix(belief, output, fix.scan, outside=fix.outside)


def _caching(alone: Alone, turns: list[_Turn]) -> tuple[Ints, Floats, Signatures, CachedReadings]:
    """Their rows, gaps and signatures, and how much each scan repeats of its device's last."""
    used, before, seconds = zip(*turns, strict=True)
    rows, gaps, ages = np.array(used), np.array(seconds), np.array([t.age for t in before])
    now = alone.signatures.take(rows, axis=0)
    last = np.frombuffer(b"".join([track.signature for track in before]), now.dtype)
    return rows, gaps, now, CachedReadings.between(last.reshape(now.shape), now, ages, gaps)
