"""The radio map and the likeness of one set of cells, and what they say of a scan."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from radiofix_estimator.core.arrays import Bools, Floats
from radiofix_estimator.core.places import Places
from radiofix_estimator.core.priors import Priors, log_prior
from radiofix_estimator.core.scans import Scans
from radiofix_estimator.methods.auto.lag import where_heard
from radiofix_estimator.methods.auto.likeness import Likeness
from radiofix_estimator.radio_map.cells import Cells, sheets
from radiofix_estimator.radio_map.likelihood import RadioMap

_SHORTLIST = 32  # cells weighed with care for each scan
_SMALL_GAIN = 4.0  # dB; a smaller gain is more likely a sign of the place than of the device
_ROOM_SPAN = 20.0  # metres that stand for a Sørensen distance of 1 in a room with no coordinates
_LEAST_SHARE = 0.02  # of the best cell's regression weight: likeness alone never rules a cell out
_ELSEWHERE = 1e4  # spacings between floors, and between rooms with no coordinates


class Mix(NamedTuple):
    """How the two kinds of evidence are put together."""

    temperature: float  # divides the log posterior
    likeness: float  # the power on the regression weights, beside the radio map's 1
    blur: float  # spacings over which a regression weight is spread


@dataclass(frozen=True, eq=False)
class Shortlist:
    """The likeliest cells for each scan, with the evidence for each, as (scans, cells)."""

    places: Places
    score: Floats  # by the radio map
    weight: Floats  # by regression
    squares: Floats  # (scans, cells, cells): squared distances, in spacings

    def log_weight(self, mix: Mix) -> Floats:
        """The log posterior, up to a constant and before any prior."""
        spread = np.exp(np.maximum(self.squares * (-0.5 / mix.blur**2), -30))
        share = self.weight / np.einsum("sij->si", spread)
        share = np.maximum(np.einsum("sij,sj->si", spread, share), 0)
        share /= share.max(axis=1, keepdims=True) + 1e-12
        likeness: Floats = np.log(share + _LEAST_SHARE)
        return (self.score + mix.likeness * likeness) / mix.temperature


@dataclass(frozen=True, eq=False)
class Atlas:
    """All that `auto` keeps of a survey."""

    places: Places  # (cells,)
    spacing: float  # metres
    radio_map: RadioMap
    likeness: Likeness

    @classmethod
    def fit(cls, survey: Scans, side: float) -> Self:
        """Gather a survey into cells of this side in metres, and learn both views of them."""
        cells = Cells.gather(where_heard(survey), side)
        places, likeness = cells.places, Likeness.fit(cells)
        apart = cells.apart
        if not places.has_xy.all():
            sheet = sheets(places)
            in_one_room = (sheet[:, None] == sheet) & ~places.has_xy
            apart = np.where(in_one_room, _ROOM_SPAN * likeness.distances(), apart)
        return cls(places, cells.spacing, RadioMap.fit(cells, apart), likeness)

    def shortlist(self, scans: Scans, offline: Bools, priors: Priors = None) -> Shortlist:
        """Pick cells by the rough score, and weigh those alone."""
        rough = self.radio_map.rough_scores(scans, offline)
        for row, prior in enumerate(priors or ()):
            if prior is not None:
                rough[row] += log_prior(prior, self.places)
        count = min(_SHORTLIST, len(self.places))
        cells = np.sort(np.argpartition(rough, -count, axis=1)[:, -count:], axis=1)
        score, gains = self.radio_map.scores(scans, offline, cells)
        weight = self.likeness.weights(scans, offline, _device_gain(score, gains), cells)
        places = self.places[cells]
        return Shortlist(places, score, weight, self._squares(places))

    def _squares(self, places: Places) -> Floats:
        """Squared distances among each scan's cells, from a corner so that 32 bits suffice."""
        xy = np.nan_to_num((places.xy - np.fmin.reduce(places.xy, axis=1)[:, None]) / self.spacing)
        sheet = sheets(places)
        squares = np.zeros((*sheet.shape, sheet.shape[1]), np.float32)
        for axis in np.array([xy[..., 0], xy[..., 1], _ELSEWHERE * sheet], np.float32):
            squares += (axis[:, :, None] - axis[:, None]) ** 2
        return squares


def _device_gain(score: Floats, gains: Floats) -> Floats:
    """The gain in dB to take off each scan: that of its best cells, unless it is small."""
    weight = np.exp(2 * (score - score.max(axis=1, keepdims=True)))
    gain = (weight * gains).sum(axis=1) / weight.sum(axis=1)
    return np.asarray(gain**5 / (gain**4 + _SMALL_GAIN**4))
