"""Learns a few fingerprints for each room, by clustering the room's survey scans."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from radiofix_estimator.constants import RoomParameters
from radiofix_estimator.core import Floats, Ints, Scans

_MAX_ENTRIES = 16_000_000  # transmitters × rooms × components, at about 16 bytes each in a worker
_MAX_SCANS = 300  # that count for a room's prior, so that it gains nothing by being scanned more
_FAINTEST = 2  # the percentile of the survey's RSSI that stands for the radios' sensitivity
_LEARNT = 0.5  # times the detection probability of a learnt map, so that silence says little
_POWER_STEPS = 5  # towards a cluster's principal axis, which a cut needs only roughly


@dataclass(frozen=True, eq=False)
class RoomFingerprints:
    """The components of a mixture for each room. No room's depend on another's scans."""

    detection_probability: Floats  # (transmitters, rooms, components), float16
    rssi: Floats  # likewise, dBm: the mean if heard, or the sensitivity if it never was
    weight: Floats  # (rooms, components): their priors, up to a factor. 0 for one that is unused
    sensitivity: float  # dBm at which half the readings are lost
    median: float  # dBm, of the survey's readings

    @classmethod
    def fit(cls, survey: Scans, room: Ints, params: RoomParameters) -> Self:
        """`room` numbers each scan's room, from 0."""
        transmitters, rooms = len(survey.transmitters), int(room.max()) + 1
        components = int(np.clip(_MAX_ENTRIES // (transmitters * rooms), 1, params.components))
        faintest = sensitivity(survey)
        probability = np.zeros((transmitters, rooms, components), np.float16)
        rssi, weight = np.full_like(probability, faintest), np.zeros((rooms, components))
        order = np.argsort(room, kind="stable")
        for code, rows in enumerate(np.split(order, np.bincount(room).cumsum()[:-1])):
            scans = survey.take(rows)
            audible, columns = np.unique(scans.columns, return_inverse=True)
            heard, above = np.zeros((2, len(scans), len(audible)), np.float32)
            heard[scans.rows, columns], above[scans.rows, columns] = 1, scans.levels - faintest
            usual = above.sum(axis=0) / heard.sum(axis=0)
            prior = min(len(scans), _MAX_SCANS) ** params.prior_exponent
            for number, part in enumerate(_bisect(np.maximum(above, 0), components)):
                count, at = heard[part].sum(axis=0), (audible, code, number)
                mean = np.divide(above[part].sum(axis=0), count, out=usual.copy(), where=count > 0)
                rssi[at] = faintest + mean + params.shrinkage * (usual - mean)
                own = count / len(part)
                probability[at] = own + params.shrinkage * (heard.mean(axis=0) - own)
                weight[code, number] = prior * len(part) / len(scans)
        return cls(probability, rssi, weight, faintest, float(np.median(survey.levels)))

    def with_maps(self, kept: Ints, located: Scans, room: Ints) -> Self:
        """A new transmitter has one fingerprint in a room: its overall mean, where no scan lies."""
        shape = len(located.transmitters), len(self.weight)
        at = located.columns * shape[1] + room[located.rows]
        heard, total = (
            np.bincount(at, values, np.prod(shape)).reshape(shape)
            for values in (None, located.levels)
        )
        scans, overall = np.bincount(room, minlength=shape[1]), heard.sum(axis=1, keepdims=True)
        probability = _LEARNT * (heard + overall / max(len(located), 1)) / (scans + 1)
        rssi = (total + total.sum(axis=1, keepdims=True) / overall) / (heard + 1)
        probability, rssi = (
            np.vstack([old[kept], new[..., None].repeat(old.shape[2], axis=2)], dtype=np.float16)
            for old, new in ((self.detection_probability, probability), (self.rssi, rssi))
        )
        return replace(self, detection_probability=probability, rssi=rssi)


def sensitivity(survey: Scans) -> float:
    """About the RSSI, in dBm, below which readings are lost."""
    return float(np.percentile(survey.levels, _FAINTEST))


def _bisect(points: Floats, count: int) -> list[Ints]:
    """The rows of up to `count` clusters: the widest is cut across its principal axis, in turn."""
    parts: list[Ints] = [np.arange(len(points))]
    scatter = [_scatter(points)]
    while len(parts) < count and max(scatter) > 1:  # in dB², so that rounding is never cut
        widest = scatter.index(max(scatter))
        rows, _ = parts.pop(widest), scatter.pop(widest)
        centred = points[rows] - points[rows].mean(axis=0, dtype=np.float64)
        axis = centred[np.square(centred).sum(axis=1).argmax()]
        for _ in range(_POWER_STEPS):
            axis = centred.T @ (centred @ axis) / np.linalg.norm(axis)
        side = centred @ axis > 0
        parts += [rows[side], rows[~side]]
        scatter += [_scatter(points[part]) for part in parts[-2:]]
    return parts


def _scatter(points: Floats) -> float:
    return float(points.var(axis=0, dtype=np.float64).sum() * len(points))
