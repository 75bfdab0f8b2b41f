"""The fingerprint database of `auto`: picks candidate cells for a scan, and scores them twice."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial
from typing import Self

import numpy as np
import shapely
from scipy.spatial import cKDTree

from radiofix_estimator.constants import Constants
from radiofix_estimator.core import Bools, Floats, Ints, Places, Priors, Scans
from radiofix_estimator.core.arrays import Count, cached_by_mask, softmax
from radiofix_estimator.core.layout import Layout, Position
from radiofix_estimator.core.priors import log_prior
from radiofix_estimator.methods.auto.cache_lag import correct_cache_lag
from radiofix_estimator.methods.auto.candidates import Candidates
from radiofix_estimator.methods.auto.kernel_regression import Features, KernelRegression
from radiofix_estimator.methods.base import Expectation, Prediction
from radiofix_estimator.radio_map.blocks import MAX_PAIRS, SIZE
from radiofix_estimator.radio_map.cells import Cells, coordinates
from radiofix_estimator.radio_map.likelihood import RadioMap
from radiofix_estimator.radio_map.mapping import Grid, Mapper
from radiofix_estimator.radio_map.radios import Radios
from radiofix_estimator.radio_map.search import Search
from radiofix_schemas.prior import Prior

_MAPPED_POINTS = 3  # with so many, a room is mapped, and needs no scans that lack coordinates
_REMEMBERED_PRIORS = 64
_LOCATED_SIDE = 1.0  # metres, of the cells of scans whose place is only a fix
_LEARNT_WEIGHT = 0.3  # of a map made from such scans; at 1, their errors outvote the survey


@dataclass(frozen=True, eq=False)
class FingerprintDatabase:
    """All that `auto` keeps of a survey: its cells, and two models of what is heard in them."""

    places: Places  # (cells,)
    log_prior: Floats  # (cells,)
    spacing: float  # metres between neighbouring surveyed cells
    radios: Radios
    radio_map: RadioMap
    regression: KernelRegression
    block_count: Count  # blocks searched for each scan
    candidate_count: Count  # cells scored in full
    offset_dead_zone: float  # dB

    @classmethod
    def fit(cls, survey: Scans, layout: Layout, constants: Constants) -> Self:
        """Gather a survey into cells, add others, and fit both models."""
        rule, radios = constants.regression, Radios.find(survey, constants.aliasing)
        radio_of = dict(zip(survey.transmitters, radios.of_transmitter.tolist(), strict=True))
        given = {radio_of[name]: at for name, at in layout.transmitters.items() if name in radio_of}
        survey, names = radios.merge(correct_cache_lag(_needed(survey, layout)))
        grid, features = Grid.lay(survey, layout, constants), Features.of(survey, rule.exponent)
        radio_map, regression = _both_models(grid, names, given, features, constants)
        heard = len(survey.levels) / max(len(survey), 1)
        return cls(
            grid.places,
            grid.log_prior,
            grid.spacing,
            radios,
            radio_map,
            regression,
            rule.blocks,
            int(np.clip(rule.max_terms / max(heard, 1), rule.candidates // 2, rule.candidates)),
            rule.offset_dead_zone,
        )

    def candidates(self, scans: Scans, offline: Bools, priors: Priors = None) -> Candidates:
        """Pick cells by the approximate likelihood and the priors, and score those in full."""
        counts = scans.counts
        (scans, names), offline = self.radios.merge(scans), self.radios.all_of(offline)
        heard, blocks = self.radio_map.readings(scans, names, offline), self.radio_map.blocks
        own = {row: self._device_prior(p) for row, p in enumerate(priors or ()) if p is not None}
        cells = self._search.cells(heard, own)
        entries = blocks.entries(scans, cells)
        score, residual = self.radio_map.log_likelihood(heard, cells, entries)
        prior = self.log_prior[cells]
        rssi = scans.levels - self._rssi_offset(score + prior, residual)[scans.rows]
        features = self.regression.features(rssi) * names
        totals = self._totals(~offline)
        weight, distance = self.regression.weights(scans, offline, features, entries, totals[cells])
        variance = self.radio_map.variance[cells].astype(np.float32)
        best = entries[np.arange(len(entries)), score.argmax(axis=1)[scans.rows]]
        evidence = score, prior, weight, distance, variance, self.radio_map.scatter(heard, best)
        return Candidates(
            self.places[cells], *evidence, np.minimum(counts, 2 * scans.counts), self.spacing
        )

    def log_likelihood(self, scans: Scans, offline: Bools, places: Places) -> Floats:
        """By the radio map alone, in the cell nearest to each of (scans, k) places."""
        cells = self._nearest_cells(places)
        scans, names = self.radios.merge(scans)
        heard = self.radio_map.readings(scans, names, self.radios.all_of(offline))
        entries = self.radio_map.blocks.entries(scans, cells)
        return self.radio_map.log_likelihood(heard, cells, entries)[0]

    def predict_rssi(self, places: Places) -> Prediction:
        """What should be heard in the cell nearest to each of a row of places."""
        cells = self._nearest_cells(places)[:, None]
        return Prediction(*self.radio_map.at(self.radios.of_transmitter, cells))

    def predict_readings(self, scans: Scans, places: Places, offline: Bools) -> Expectation:
        """The same for each scan's own readings, at a cost that the other transmitters leave."""
        cells, radio = self._nearest_cells(places), self.radios.of_transmitter
        probability, rssi = self.radio_map.at(radio[scans.columns], cells[scans.rows])
        return Expectation(probability, rssi, self._squares(~offline)[cells])

    def log_likelihood_terms(self, scan: Scans, places: Places) -> tuple[Floats, Floats]:
        """A radio's term is divided among its names: those that were heard, if any was."""
        radio, cells = self.radios.of_transmitter, self._nearest_cells(places)
        terms, offset = self.radio_map.log_likelihood_terms(*self.radios.merge(scan), cells)
        shares = ~np.isin(radio, radio[scan.columns])
        shares[scan.columns] = True
        return terms[:, radio] * shares / np.bincount(radio, shares)[radio], offset

    def with_maps(self, kept: Ints, located: Scans, constants: Constants) -> Self | None:
        """The `kept` transmitters, and then those of some scans, mapped on the same cells."""
        old, regression = self.radio_map, self.regression
        stay, radios = np.unique(self.radios.of_transmitter[kept], return_inverse=True)
        blocks, rows = old.blocks.select(stay)
        tables = [old.detection_probability[rows], old.rssi[rows], regression.fingerprints[rows]]
        learnt = int((stay >= old.blocks.radios - self.radios.learnt).sum())
        if located.transmitters:
            new = Radios.find(located, constants.aliasing)
            new = Radios(new.of_transmitter, len(new.names), _LEARNT_WEIGHT)
            fits = (len(stay) + len(new.names)) * blocks.count <= MAX_PAIRS
            if not (fits and blocks.size == SIZE and self.places.has_xy.all()):
                return None
            scans, names = new.merge(located)
            cells, none = Cells.gather(scans, _LOCATED_SIDE), np.full(len(self.places), -1)
            grid = Grid(cells, self.places, none, self.log_prior, self.spacing)
            mapped, theirs = _both_models(grid, names, {}, regression.features, constants)
            added = mapped.detection_probability, mapped.rssi, theirs.fingerprints
            tables = [np.vstack(pair) for pair in zip(tables, added, strict=True)]
            radios = np.append(radios, len(stay) + new.of_transmitter)
            blocks, learnt = blocks.followed_by(mapped.blocks), learnt + new.learnt
        return replace(
            self,
            radios=Radios(radios, learnt, _LEARNT_WEIGHT),
            radio_map=replace(old, blocks=blocks, detection_probability=tables[0], rssi=tables[1]),
            regression=replace(regression, fingerprints=tables[2]),
        )

    def _nearest_cells(self, places: Places) -> Ints:
        return np.asarray(self._tree.query(coordinates(places))[1])

    def _rssi_offset(self, log_likelihood: Floats, mean_residual: Floats) -> Floats:
        """(scans,) dB: the mean residual in the likeliest cells, shrunk to zero if it is small."""
        offset = np.vecdot(softmax(2 * log_likelihood), mean_residual)
        return np.asarray(offset**5 / (offset**4 + self.offset_dead_zone**4 + 1e-9))

    @cached_property
    def _search(self) -> Search:
        return Search(self.radio_map, self.log_prior, self.block_count, self.candidate_count)

    @cached_property
    def _device_prior(self) -> Callable[[Prior], Floats]:
        """Of every cell. A device's prior seldom changes, and many devices share the site's."""
        return lru_cache(_REMEMBERED_PRIORS)(partial(log_prior, places=self.places))

    @cached_property
    def _totals(self) -> Callable[[Bools], Floats]:
        """(cells,): of the fingerprints, over the radios that are online."""
        return cached_by_mask(partial(self.regression.totals, self.radio_map.blocks))

    @cached_property
    def _squares(self) -> Callable[[Bools], Floats]:
        """(cells,): of the probabilities of detection, over the transmitters that are online."""
        radio_map, radio = self.radio_map, self.radios.of_transmitter
        return cached_by_mask(
            lambda online: radio_map.blocks.totals(
                radio_map.probability**2, np.bincount(radio, online).astype(np.float32)
            )
        )

    @cached_property
    def _tree(self) -> cKDTree:
        return cKDTree(coordinates(self.places))


def _both_models(
    grid: Grid, names: Floats, given: Mapping[int, Position], features: Features, rule: Constants
) -> tuple[RadioMap, KernelRegression]:
    """Of the grid's scans, which are over radios, with the `names` that each reading stands for."""
    cells, scans = grid.surveyed, grid.surveyed.survey
    surveyed = cells.total(names * features(scans.levels) / cells.scans[cells.of_scan[scans.rows]])
    radio_map = Mapper(grid, given, surveyed, rule).radio_map()
    total, heard = (np.bincount(scans.columns, w, len(scans.transmitters)) for w in (names, None))
    usual = (total + 1) / (heard + 1)
    return radio_map, KernelRegression.fit(
        features, surveyed, usual, grid, radio_map, rule.regression
    )


def _needed(survey: Scans, layout: Layout) -> Scans:
    """In a mapped room, scans with no coordinates would only crowd the cells that have them."""
    places = Places.of(survey)
    mapped = places[survey.has_xy].distinct()[0]
    points = np.bincount(mapped.room, minlength=len(places.rooms))
    for code in np.unique(places.room[~survey.has_xy]):
        if outline := layout.rooms.get(room := places.rooms[code]):
            inside = shapely.intersects_xy(outline, mapped.xy) & (mapped.floor_names == room[0])
            points[code] = max(points[code], inside.sum())
    return survey.take(survey.has_xy | (points[places.room] < _MAPPED_POINTS))
