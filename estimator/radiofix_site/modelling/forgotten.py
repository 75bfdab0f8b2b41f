"""Keeps a survey file from bringing back a device that has been forgotten.

The store keeps nothing of such a device's name, only its survey scans, made anonymous. So a file's
device is recognised by matching runs of consecutive scans (shingles) against those.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from itertools import pairwise

from radiofix_estimator.surveys.frames import NO_DEVICE, StoredScan
from radiofix_schemas.frames import SurveyFrame
from radiofix_store.tables.surveys import FORGOTTEN, FROM_FILE, MAX_PAUSE, anonymous

_TELLING_READINGS = 8  # in a run; two devices never match in so many by chance

_Runs = Callable[[Sequence[SurveyFrame], int], set[Hashable]]


def forgotten_devices(
    scans: Iterable[StoredScan], stored: Iterable[StoredScan], *, replacing: bool = False
) -> set[str]:
    """The devices of `scans` that made some of the anonymous ones among `stored`.

    If `scans` are `replacing` the site's survey file, their levels may have been corrected.
    """
    candidates, known = _by_device(scans), _by_device(stored)
    candidates.pop(NO_DEVICE, None)
    found: set[str] = set()
    for alias in (device for device in known if device.startswith(FORGOTTEN)):
        # Earlier versions numbered these without leading zeros, and overlaid their times.
        left = sorted(known[alias], key=lambda frame: (len(frame.id), frame.id))
        filed = [frame for frame in left if frame.id.startswith(FROM_FILE)]
        surveyed = [frame for frame in left if not frame.id.startswith(FROM_FILE)]
        found |= _maker(surveyed, candidates, known, _runs_of_levels)
        by_levels = _maker(filed, candidates, known, _runs_of_levels)
        if replacing and not by_levels:
            found |= _maker(filed, candidates, known, _runs_of_places)
        found |= by_levels
    return found


def without_names(
    scans: Sequence[StoredScan], devices: Iterable[str], stored: Iterable[StoredScan]
) -> list[StoredScan]:
    """The scans in their order, with those of `devices` anonymous, unless they are stored so."""
    have = Counter(_content(frame) for device, frame in stored if device.startswith(FORGOTTEN))
    kept = dict(enumerate(scans))
    for device in devices:
        rows = []
        for row in sorted(kept, key=lambda row: scans[row][1].t):
            if scans[row][0] != device:
                continue
            if have[content := _content(scans[row][1])]:
                have[content] -= 1
                del kept[row]
            else:
                rows.append(row)
        kept.update(zip(rows, anonymous([scans[row][1] for row in rows]), strict=True))
    return [*kept.values()]


def _by_device(scans: Iterable[StoredScan]) -> dict[str, list[SurveyFrame]]:
    frames = defaultdict(list)
    for device, frame in sorted(scans, key=lambda scan: (scan[1].t, scan[1].id)):
        frames[device].append(frame)
    return dict(frames)


def _maker(
    left: list[SurveyFrame],
    candidates: dict[str, list[SurveyFrame]],
    known: dict[str, list[SurveyFrame]],
    runs: _Runs,
) -> set[str]:
    """The candidate, if any, that has most of the same runs of scans."""
    if not left:
        return set()
    readings = max(sum(len(_readings(frame)) for frame in left) / len(left), 1)
    length = max(min(math.ceil(_TELLING_READINGS / readings), len(left) // 3), 1)
    wanted, shared = runs(left, length), Counter[str]()
    for device, frames in candidates.items():
        own = runs(frames, length) - runs(known.get(device, ()), length)
        if (common := len(own & wanted)) and 2 * common >= min(len(own), len(wanted)):
            shared[device] = common
    return {device for device, _ in shared.most_common(1)}


def _runs_of_levels(frames: Sequence[SurveyFrame], length: int) -> set[Hashable]:
    levels = [*filter(None, map(_readings, frames))]
    return {tuple(levels[at : at + length]) for at in range(len(levels) - length + 1)}


def _runs_of_places(frames: Sequence[SurveyFrame], _length: int) -> set[Hashable]:
    return {
        (_place(before), _place(after), round(min(after.t - before.t, MAX_PAUSE), 2))
        for before, after in pairwise(frames)
    }


def _place(frame: SurveyFrame) -> Hashable:
    return frame.x, frame.y, (frame.floor or "").casefold(), (frame.room or "").casefold()


def _content(frame: SurveyFrame) -> Hashable:
    return _place(frame), _readings(frame)


def _readings(frame: SurveyFrame) -> frozenset[tuple[str, float]]:
    return frozenset([*frame.rssi.items(), *(frame.range or {}).items()])
