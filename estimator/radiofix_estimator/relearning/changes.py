"""What has changed in a building, in words."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

import numpy as np

from radiofix_estimator.core import Bools
from radiofix_estimator.model import Model
from radiofix_estimator.model.repairs import NOBODY
from radiofix_estimator.relearning.assignment import NO_MAP, Assignment
from radiofix_estimator.relearning.evidence import Evidence
from radiofix_schemas.changes import Change

_ASPECT = dict.fromkeys(["replaced", "moved", "appeared"], "map") | {
    "vanished": "presence",
    "returned": "presence",
    "shifted": "gain",
    "undone": "map",
}


def between(
    before: Assignment, after: Assignment, evidence: Evidence, mapped: Collection[str] = ()
) -> Iterator[Change]:
    """Each id's change. One that leaves its map to a successor has none, unless `mapped` anew."""
    model, ids = before.model, np.arange(len(before.ids))
    expected = evidence.expected_of(before.maps, before.maps != NO_MAP).sum(axis=0)
    support = _support(evidence)
    for i in ids[before.unlike(after)].tolist():
        name, column, heard = before.ids[i], after.maps[i], evidence.heard[i]
        if column == NO_MAP:
            succeeded = before.maps[i] in after.maps[~before.anchors]
            if heard >= 1 and (name in mapped or not succeeded):
                yield Change(name, "moved", f"no longer fits its map, {support[i]}")
        elif column != before.maps[i]:
            former = model.transmitters[column]
            like = former if former != NOBODY else "one that has moved away"
            text = f"sounds as {like} did{_louder(after.gain[i], ', but ')}, {support[i]}"
            yield Change(name, "moved" if before.anchors[i] else "replaced", text, former)
        elif after.vanished[i]:
            text = f"heard {heard:.0f} times where its map expects {expected[i]:.0f}"
            yield Change(name, "vanished", text)
        elif before.vanished[i]:
            yield Change(name, "returned", f"fits its map again, {support[i]}")
        else:
            gain = f"{_louder(after.gain[i])} than its map" if after.gain[i] else "as it was again"
            yield Change(name, "shifted", f"{gain}, {support[i]}")


def newcomers(ids: Bools, evidence: Evidence) -> Iterator[Change]:
    """For ids that fit none of the model's maps."""
    support = _support(evidence)
    for i in np.flatnonzero(ids).tolist():
        name = evidence.sample.scans.transmitters[i]
        yield Change(name, "appeared", f"heard {support[i]}")


def with_reasons(model: Model, changes: Sequence[Change], basis: str) -> Model:
    """The model, with a summary of this update, and of all that has changed since the survey."""
    pairs = zip(model.transmitters, model.surveyed, strict=False)
    anew = {
        name
        for one in changes
        if _ASPECT[one.what] == "map"
        for name in (one.transmitter, one.former)
    }
    latest = {
        (one.transmitter, _ASPECT[one.what]): one
        for one in (*(one for one in repairs_of(model) if one.transmitter not in anew), *changes)
    }
    undone = {
        "map": {now for now, first in pairs if now == first},
        "presence": {*model.transmitters} - model.absent,
        "gain": {*model.transmitters} - {*model.repairs.gain},
    }
    standing = [
        one
        for (name, aspect), one in latest.items()
        if name not in undone[aspect] and one.what != "undone"
    ]
    entries = {
        "update": {"changes": [one._asdict() for one in changes], "basis": basis},
        "repairs": [one._asdict() for one in standing],
    }
    return replace(model, summary=model.summary | entries)


def repairs_of(model: Model) -> list[Change]:
    """The changes by which transmitters are not as the survey found them."""
    return [Change(**one) for one in model.summary.get("repairs", ())]


def _support(evidence: Evidence) -> list[str]:
    scans, count = evidence.sample.scans, len(evidence.options)
    pairs = np.unique([scans.columns, evidence.sample.place[scans.rows]], axis=1)
    heard, places = (np.bincount(ids, minlength=count) for ids in (scans.columns, pairs[0]))
    return [f"in {n:,} scans at {k:,} places" for n, k in zip(heard, places, strict=True)]


def _louder(gain: float, prefix: str = "") -> str:
    return f"{prefix}{abs(gain):.0f} dB {'louder' if gain > 0 else 'quieter'}" if gain else ""
