"""Converts between a survey and the frames that a store keeps it as."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np
from pydantic import ValidationError

from radiofix_estimator.core import Scans
from radiofix_estimator.core.folds import groups
from radiofix_estimator.surveys.cell_text import unify_spelling
from radiofix_schemas.errors import RadiofixError, first_fault
from radiofix_schemas.frames import Kind, SurveyFrame
from radiofix_schemas.names import check_name, name_key

NO_DEVICE = "imported"  # stands for the device of a file that names none
VISIT_GAP = 600.0  # seconds without a scan that end a visit
_ID_DIGITS, _VISIT_DIGITS = 20, 10

StoredScan = tuple[str, SurveyFrame]
"""A survey scan and the device that made it."""


def from_frames(stored: Sequence[StoredScan]) -> Scans:
    """Stored scans as a survey, in the same order. Spellings are unified as in a file."""
    frames = [frame for _, frame in stored]
    timed = {device for device, frame in stored if frame.t}
    survey = Scans.from_readings(
        [frame.rssi for frame in frames],
        xy=np.array([(frame.x, frame.y) for frame in frames], np.float64),
        floor=unify_spelling([frame.floor or "" for frame in frames]),
        room=unify_spelling([frame.room or "" for frame in frames]),
        time=[frame.t if device in timed else np.nan for device, frame in stored],
        device=["" if device == NO_DEVICE else device for device, _ in stored],
    )
    return survey.with_moves([f.move for f in frames]).with_ranges([f.range for f in frames])


def to_frames(
    survey: Scans, kind: Kind = "scan", known: Sequence[StoredScan] = ()
) -> list[StoredScan]:
    """A survey's scans as frames, less those among `known`.

    An id comes from the scan's content, so that storing a file twice doubles nothing. A visit is
    one stay at a place, or a stretch of a walk.
    """
    stored = []
    for row in range(len(survey)):
        x, y = survey.xy[row].tolist() if survey.has_xy[row] else (None, None)
        try:
            frame = SurveyFrame(
                id="-",
                t=float(np.nan_to_num(survey.time[row])),
                x=x,
                y=y,
                floor=survey.floor[row] or None,
                room=survey.room[row] or None,
                rssi=survey.readings(row),
                move=survey.move(row),
                range=(survey.ranges and survey.ranges.readings(row)) or None,
                kind=kind,
            )
        except ValidationError as error:
            raise RadiofixError(f"scan {row + 1} cannot be stored: {first_fault(error)}") from error
        stored.append((check_name(survey.device[row] or NO_DEVICE, "device"), frame))
    ids, have = _content_ids(stored), set(_content_ids(known))
    visits = _visits(survey, ids)
    return [
        (device, frame.model_copy(update={"id": f"{row:07}-{ids[row]}", "visit": visits[row]}))
        for row, (device, frame) in enumerate(stored)
        if ids[row] not in have
    ]


def are_among(scans: Iterable[StoredScan], others: Iterable[StoredScan]) -> bool:
    """Whether each scan is one of the others, with the same device, time, place and readings."""
    return {*_content_ids(scans)} <= {*_content_ids(others)}


def _content_ids(stored: Iterable[StoredScan]) -> list[str]:
    """Equal scans are told apart by counting them, since a radio at rest does repeat itself."""
    ids, seen = [], Counter[bytes]()
    for device, frame in stored:
        names = [name_key(name or "") for name in (device, frame.floor, frame.room)]
        facts = frame.kind, round(frame.t, 3), frame.x, frame.y, *names
        more = (frame.move, sorted((frame.range or {}).items())) * bool(frame.move or frame.range)
        content = hashlib.sha256(repr((facts, sorted(frame.rssi.items()), *more)).encode()).digest()
        seen[content] += 1
        ids.append(hashlib.sha256(b"%b%d" % (content, seen[content])).hexdigest()[:_ID_DIGITS])
    return ids


def _visits(survey: Scans, ids: list[str]) -> list[str]:
    """Each visit is named after its first scan."""
    group, visits = groups(survey), [""] * len(survey)
    latest: dict[tuple[str, str, int], tuple[str, float]] = {}
    for row in survey.time.argsort(kind="stable").tolist():
        key, time = (survey.device[row], survey.floor[row], group[row]), survey.time[row]
        if key not in latest or time - latest[key][1] > VISIT_GAP:
            latest[key] = ids[row][:_VISIT_DIGITS], time
        visits[row] = latest[key][0]
        latest[key] = visits[row], time
    return visits
