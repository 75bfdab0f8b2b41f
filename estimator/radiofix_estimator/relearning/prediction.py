"""Predicts each transmitter's readings from the rest of the scan, under some candidate maps."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self, cast

import numpy as np
from scipy.sparse import csr_array, vstack

from radiofix_estimator.constants import Aliasing, Relearning
from radiofix_estimator.core import Bools, Floats, Ints, Places, Posterior, Scans
from radiofix_estimator.methods import method_class
from radiofix_estimator.methods.base import Method, Prediction
from radiofix_estimator.model import Model
from radiofix_estimator.radio_map.radios import Radios
from radiofix_estimator.relearning.assignment import Assignment
from radiofix_schemas.errors import RadiofixError

_ENTRIES = 250_000  # scans × maps in one step, which bounds the memory
FEW = 16  # radios; with no more than this each is a fold, as a quarter would be missed
_MIN_HEARD = 2  # known readings, without which a scan has no place to judge others by
_PSEUDO_COUNT = 2.0  # readings that a device is taken to have heard just as the surveyor's did
_ORIGIN = -70.0  # dBm; RSSI is centred on this, so that its square keeps its precision


class NoMapError(RadiofixError):
    """The model's method predicts no readings."""


class Moments(NamedTuple):
    """What each map predicts of some scans, averaged over their posteriors, as (scans, maps)."""

    probability: Floats
    rssi: Floats  # dBm
    variance: Floats  # of that, from the uncertainty of the place


def has_maps(method: str) -> bool:
    """Whether a method's models can be relearnt."""
    return method_class(method).predict_rssi is not Method.predict_rssi


def check_has_maps(method: str) -> None:
    """Raise NoMapError for a method whose models cannot be relearnt."""
    if not has_maps(method):
        raise NoMapError(
            f"{method} keeps no radio map to compare scans with. Fit with the method auto"
        )


def predict(model: Model, places: Places) -> Prediction:
    """What each map has at a row of places, of a model that has maps."""
    return cast("Prediction", model.fitted.predict_rssi(places))


def moments(model: Model, posterior: Posterior) -> Iterator[tuple[slice, Moments]]:
    """For one run of scans after another."""
    step = max(_ENTRIES // len(model.transmitters), 1)
    for start in range(0, len(posterior), step):
        part = posterior.take(rows := slice(start, min(start + step, len(posterior))))
        every = part.places[np.nonzero(np.ones(part.weight.shape))]
        key = np.nan_to_num(every.xy) @ np.array([1, 1j])
        key = np.unique(key, return_inverse=True)[1] * len(every.rooms) + every.room
        _, first, which = np.unique(key, return_index=True, return_inverse=True)
        starts = part.weight.shape[1] * np.arange(len(part) + 1)
        mean = csr_array((part.weight.ravel().astype(np.float32), which, starts))
        at = predict(model, every[first])
        heard, rssi = at.detection_probability + 1e-3, at.rssi - _ORIGIN
        probability = mean @ heard
        level, square = (mean @ (heard * rssi**power) / probability for power in (1, 2))
        yield rows, Moments(probability, level + _ORIGIN, np.maximum(square - level**2, 0))


def folds(scans: Scans, rule: Relearning, random: np.random.Generator) -> Ints:
    """A fold for each id. The names of one radio share theirs, or they would vouch for another."""
    radio = Radios.find(scans, Aliasing()).of_transmitter
    heard = np.bincount(radio[scans.columns], minlength=radio.max() + 1) > 0
    count = max(heard.sum(), 1) if heard.sum() <= FEW else rule.folds
    rank = np.argsort(np.lexsort((random.random(len(heard)), ~heard)))
    return np.asarray(rank[radio] % count)


class LeftOut(NamedTuple):
    """A run of scans, each located without the ids of one fold."""

    fold: int
    rows: slice
    at: Moments
    offset: Floats  # (rows,), as from `device_terms`
    scale: Floats
    placed: Bools  # (rows,): enough was heard of the other folds


def left_out(scans: Scans, assignment: Assignment, by: Bools, fold: Ints) -> Iterator[LeftOut]:
    """For each fold in turn. `by` are the ids to locate by."""
    for number in range(fold.max() + 1):
        known, posterior, online = assignment.locate(scans, by & (fold != number))
        for rows, at in moments(assignment.model, posterior):
            own = known.take(rows)
            yield LeftOut(
                number, rows, at, *device_terms(own, at, online), own.counts >= _MIN_HEARD
            )


@dataclass(frozen=True, eq=False)
class Predicted:
    """Cross-validation over transmitters: no reading helps to place the scan that judges it."""

    rssi: Floats  # (readings,) dBm, less the device's RSSI offset
    residual: Floats  # (readings, options) dB above the map
    variance: Floats  # likewise, from the uncertainty of the place
    rate: Floats  # likewise: how often the map would have it heard there
    fold: Ints  # (ids,)
    placed: Bools  # (folds, scans): enough was heard of the other folds
    expected: list[csr_array]  # for each fold, that rate as (scans, maps)

    @classmethod
    def of(cls, scans: Scans, assignment: Assignment, by: Bools, fold: Ints, options: Ints) -> Self:
        """`options` has the maps to try for each id, as (ids, options). `by` are the ids to use.

        An id of the fold −1 is never left out, and nothing is predicted of it.
        """
        shape = len(scans.levels), options.shape[1]
        rssi, placed = scans.levels.copy(), np.zeros((fold.max() + 1, len(scans)), np.bool_)
        residual, variance, rate = np.zeros((3, *shape), np.float32)
        rates: list[list[csr_array]] = [[] for _ in placed]
        for number, rows, at, offset, scale, enough in left_out(scans, assignment, by, fold):
            own = np.arange(scans.starts[rows.start], scans.starts[rows.stop])
            own = own[fold[scans.columns[own]] == number]
            row, placed[number, rows] = scans.rows[own] - rows.start, enough
            rssi[own] -= offset[row]
            heard = scale[:, None] * at.probability
            pairs = row[:, None], options[scans.columns[own]]
            residual[own], variance[own] = rssi[own, None] - at.rssi[pairs], at.variance[pairs]
            rate[own] = heard[pairs]
            rates[number].append(csr_array(np.where(heard > 0.01, heard, 0), dtype=np.float32))
        expected = [csr_array(vstack(each)) for each in rates]
        return cls(rssi, residual, variance, rate, fold, placed, expected)


def agreement(residual: Floats, rule: Relearning) -> Floats:
    """From 1 for a reading that is just as predicted, down to 0."""
    return np.asarray(np.exp(-0.5 * (residual / rule.tolerance) ** 2))


def device_terms(known: Scans, at: Moments, online: Bools) -> tuple[Floats, Floats]:
    """Each scan's RSSI offset, and how much more it heard than predicted."""
    pairs = known.rows, known.columns
    likely = at.probability[pairs]
    offset = known.sums(likely * (known.levels - at.rssi[pairs]))
    offset /= known.sums(likely) + _PSEUDO_COUNT
    scale = (known.counts + _PSEUDO_COUNT) / (at.probability @ online + _PSEUDO_COUNT)
    return offset, scale
