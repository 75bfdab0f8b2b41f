"""The part of a survey that is new to a model: a room, a floor or a wing.

The old parts lose a little to any neighbour, which is no reason to leave it unlocated. So a new
part is held back only if it seems to be an old one under another name or other coordinates.
"""

from collections import Counter

import numpy as np
import pandas as pd
import shapely
from scipy.spatial import KDTree

from radiofix_estimator.core import Bools, Scans
from radiofix_estimator.model import Model

COVER_METRES = 5.0  # within which a scan still covers a position of the earlier survey
_OUTLINE_MARGIN = 1.0  # metres around those positions, which a model keeps to the metre
_MAX_TAKEN = 1 / 3  # of an old room's or floor's scans; a second name for it takes about half
_MIN_CONTRAST = 0.2  # a real place wins this much more of its own scans than of its neighbour's
_MAX_ERROR_RATIO = 2.0  # after over before, in the old parts; a real wing costs far less


def added_scans(active: Model, survey: Scans) -> Bools:
    """The scans of floors, rooms and ground that the active model's survey did not reach."""
    if not len(active.provenance.digests):  # it was made from positions, and has no survey
        return np.zeros(len(survey), np.bool_)
    surveyed, floors = active.provenance.xy, np.array(active.provenance.floor, object)
    rooms = set(active.rooms)
    labels = zip(survey.floor, survey.room, strict=True)
    added = np.array([bool(room) and (floor, room) not in rooms for floor, room in labels])
    added |= ~np.isin(survey.floor, [*active.floors, ""])
    for floor in set(floors):
        here, old = survey.has_xy & (survey.floor == floor), surveyed[floors == floor]
        outline = shapely.MultiPoint(old).convex_hull.buffer(_OUTLINE_MARGIN)
        far = KDTree(old).query(survey.xy[here])[0] > COVER_METRES
        added[here] |= far | ~shapely.intersects_xy(outline, survey.xy[here])
    return np.asarray(added & ~active.provenance.includes(survey))


def duplicates(active: Model, without: pd.DataFrame, after: pd.DataFrame) -> list[str]:
    """Signs that what was added is an old part of the site, mislabelled.

    `after` scores all held-out scans; `without` those of the old parts, by a fit to them alone.
    """
    floors = _alike(after, ["floor"], {(floor,) for floor in active.floors or [""]})
    signs = floors or _alike(after, ["floor", "room"], set(active.rooms))
    errors = pd.concat([without["error"], after["error"]], axis=1).dropna()
    was, now = errors.mean()
    if now > max(_MAX_ERROR_RATIO * was, was + COVER_METRES):
        signs.append(
            f"the new places raise the mean error in the old ones from {was:.2f} m to {now:.2f} m,"
            " so check their coordinates"
        )
    return signs


def _alike(scored: pd.DataFrame, by: list[str], old: set[tuple[str, ...]]) -> list[str]:
    """New floors or rooms that are named about as often for an old one's scans as for their own."""
    true, found = (
        [*scored[columns].fillna("").itertuples(index=False, name=None)]
        for columns in ([f"true_{column}" for column in by], by)
    )
    scans, pairs = Counter(true), Counter(zip(true, found, strict=True))
    named = {pair: count / scans[pair[0]] for pair, count in pairs.items()}
    return [
        f"it cannot tell the new {by[-1]} {new[-1]} from {label[-1] or 'the unnamed one'}, so"
        " check that they are not one place"
        for (label, new), taken in named.items()
        if label in old and new in scans and new not in old and new[-1]
        if taken > max(_MAX_TAKEN, named.get((new, new), 0.0) - _MIN_CONTRAST)
    ]
