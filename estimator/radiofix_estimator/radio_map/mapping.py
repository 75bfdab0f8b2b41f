"""From a survey and a layout to a radio map of whole floors, one tile of cells at a time."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from radiofix_estimator.constants import Constants
from radiofix_estimator.core import Floats, Ints, Places, Scans
from radiofix_estimator.core.layout import Layout
from radiofix_estimator.radio_map import blocks
from radiofix_estimator.radio_map.cells import Cells, partitions, spacing
from radiofix_estimator.radio_map.filling import fill
from radiofix_estimator.radio_map.gaussian_process import GaussianProcess
from radiofix_estimator.radio_map.likelihood import RadioMap
from radiofix_estimator.radio_map.path_loss import PathLoss
from radiofix_estimator.radio_map.storeys import storeys

_MAX_CELLS = 100_000
_MAX_ENTRIES = 8_000_000  # cells × radios in a scan, at about 100 bytes each in a worker
_GROWTH = 1.25  # of a cell's side, until the cells are few enough
_NEIGHBOURS = 224  # surveyed cells that a tile is predicted from, which keeps the cost linear
_PATH_LOSS_SIDE, _PATH_LOSS_CELLS_ACROSS = 3.0, 12  # metres at most; finer cells only cost time
_AUDIBLE = 0.01  # the probability of detection below which a block need not hold a radio
_MAX_PROBABILITY = 0.9  # no radio is ever certain to be heard
_ROOM_SPAN = 20.0  # metres that stand for a Sørensen distance of 1 in a room with no coordinates


class Tile(NamedTuple):
    """The map of some whole blocks, as (radios, cells)."""

    radios: Ints
    probability: Floats
    rssi: Floats
    variance: Floats  # (cells,)


@dataclass(frozen=True, eq=False)
class Grid:
    """All the cells of a map: the survey's and the added ones, in the order of their blocks."""

    surveyed: Cells
    places: Places  # (cells,)
    source: Ints  # (cells,), into `surveyed`; −1 for an added cell
    log_prior: Floats  # (cells,)
    spacing: float  # metres between neighbouring surveyed cells

    @classmethod
    def lay(cls, survey: Scans, layout: Layout, constants: Constants) -> Self:
        """Cells of the usual side, or as much larger as the limits demand."""
        given = layout.places
        rooms = len(Places.of(survey).rooms)
        heard = len(survey.levels) / max(len(survey), 1) or len(given)
        limit = blocks.SIZE * blocks.MAX_PAIRS // len(survey.transmitters)
        limit, coarsening = min(limit, _MAX_CELLS, int(_MAX_ENTRIES / max(heard, 1))), 1.0
        while True:
            cells = Cells.gather(survey, constants.gridding.side, coarsening)
            known = Places.join([cells.places, given])
            surveyed = known[: len(cells)]
            apart = spacing(surveyed if surveyed.has_xy.any() else known)
            added, prior = fill(
                surveyed[surveyed.has_xy],
                known[known.has_xy],
                layout,
                apart,
                coarsening,
                constants.gridding,
            )
            if not len(cells) + len(added):
                added, prior = known, np.ones(len(known))
            places = Places.join([surveyed, added], known)
            order = blocks.arrange(places)
            if len(order) <= max(limit, 2 * blocks.SIZE * rooms):  # a cell never spans two rooms
                break
            coarsening *= _GROWTH
        log_prior = blocks.arranged_prior(np.concatenate([np.ones(len(cells)), prior]), order)
        return cls(cells, places[order], np.where(order < len(cells), order, -1), log_prior, apart)


@dataclass(frozen=True, eq=False)
class Mapper:
    """Predicts each radio in each cell: by path loss, corrected by the surveyed cells nearby."""

    grid: Grid
    given: Mapping[int, tuple[float, float, str]]  # the known positions, by radio
    fingerprints: csr_array  # (surveyed cells, radios): stand in for coordinates that are unknown
    constants: Constants

    def radio_map(self) -> RadioMap:
        """The tiles, without the blocks in which a radio is inaudible."""
        count, done = len(self.grid.places) // blocks.SIZE, 0
        pairs, probabilities, levels, variances = [], [], [], []
        for tile in self._tiles():
            shape = len(tile.radios), len(tile.variance) // blocks.SIZE, blocks.SIZE
            probability = tile.probability.clip(0, _MAX_PROBABILITY).reshape(shape)
            kept = probability.max(axis=2) > _AUDIBLE
            radio, block = kept.nonzero()
            pairs.append(tile.radios[radio] * count + done + block)
            probabilities.append(probability[kept].astype(np.float16))
            levels.append(tile.rssi.reshape(shape)[kept].astype(np.float16))
            variances.append(tile.variance.clip(0, 1).astype(np.float16))
            done += shape[1]
        return RadioMap(
            blocks.Blocks(np.concatenate(pairs), self.fingerprints.shape[1], count, blocks.SIZE),
            np.concatenate(probabilities),
            np.concatenate(levels),
            self._path_loss.faint_rssi,
            np.concatenate(variances),
            self.constants.likelihood,
        )

    def _tiles(self) -> Iterator[Tile]:
        places = self.grid.places
        edges = np.flatnonzero(np.diff(partitions(places))) + 1
        for part in np.split(np.arange(len(places)), edges):
            if places.has_xy[part[0]]:
                for start in range(0, len(part), blocks.TILE):
                    yield self._on_floor(self._points(places[part[start : start + blocks.TILE]]))
            else:
                yield self._in_room(self.grid.source[part])

    def _on_floor(self, points: Floats) -> Tile:
        """Floors above and below count too, as though they lay some way along this one."""
        mapped, surveyed, tree = self._surveyed
        metres, near = points * self._metres, np.zeros(0, np.int64)
        if len(mapped):
            about = tree.query(
                metres.mean(axis=0), range(1, min(4 * _NEIGHBOURS, len(mapped)) + 1)
            )[1]
            distances = cdist(tree.data[about], metres).min(axis=1)
            near = about[np.argsort(distances, kind="stable")[:_NEIGHBOURS]]
        heard = self.grid.surveyed.heard[mapped[near]].indices
        radios = np.union1d(heard, self._path_loss.audible(points, _AUDIBLE))
        prior = self._path_loss.predict(radios, np.concatenate([surveyed[near], points]))
        distances = cdist(tree.data[near], np.concatenate([tree.data[near], metres]))
        return self._smoothed(mapped[near], radios, distances, *prior)

    def _in_room(self, targets: Ints) -> Tile:
        """With no coordinates, fingerprints that are alike are taken to lie close together."""
        cells = np.unique(targets)
        radios = np.unique(self.grid.surveyed.heard[cells].indices)
        features = self.fingerprints[np.concatenate([cells, targets])][:, radios].toarray()
        own, totals = features[: len(cells)], features.sum(axis=1) + 1e-3
        distances = (
            _ROOM_SPAN * cdist(own, features, "cityblock") / (totals[: len(own), None] + totals)
        )
        prior = np.zeros((len(radios), len(features)), np.float32)
        return self._smoothed(cells, radios, distances, prior, prior + self._path_loss.faint_rssi)

    def _smoothed(
        self, cells: Ints, radios: Ints, distances: Floats, probability: Floats, rssi: Floats
    ) -> Tile:
        """`distances` from `cells`, and the prior means, are at those cells and then the tile's."""
        surveyed, count = self.grid.surveyed, len(cells)
        heard, observed = (
            each[cells][:, radios].toarray().T for each in (surveyed.heard, surveyed.rssi)
        )
        scans = surveyed.scans[cells]
        process = GaussianProcess(
            distances[:, :count], distances[:, count:], scans, self.constants.smoothing
        )
        return Tile(
            radios,
            probability[:, count:] + process.detection(heard / scans - probability[:, :count]),
            rssi[:, count:] + process.rssi(observed - rssi[:, :count], heard),
            process.variance(),
        )

    def _points(self, places: Places) -> Floats:
        """Metres from a corner of the site, so that float32 suffices, and the storey."""
        storey = np.array([self._storeys[floor] for floor in places.floors])[places.floor]
        return np.column_stack([places.xy - self._corner, storey])

    @property
    def _metres(self) -> Floats:
        return np.array([1, 1, self.constants.smoothing.storey])

    @cached_property
    def _corner(self) -> Floats:
        return np.asarray(np.nan_to_num(np.fmin.reduce(self.grid.places.xy)))

    @cached_property
    def _storeys(self) -> dict[str, float]:
        floors = self.grid.places.floors
        return dict(zip(floors, storeys(floors, self.grid.surveyed.survey).tolist(), strict=True))

    @cached_property
    def _surveyed(self) -> tuple[Ints, Floats, KDTree]:
        """The surveyed cells that have coordinates, their points, and a tree of those in metres."""
        places = self.grid.surveyed.places
        points = self._points(places[places.has_xy])
        return np.flatnonzero(places.has_xy), points, KDTree(points * self._metres)

    @cached_property
    def _path_loss(self) -> PathLoss:
        survey, rule = self.grid.surveyed.survey, self.constants.propagation
        mapped = survey.take(survey.has_xy)
        extent = np.ptp(mapped.xy, axis=0).max() if len(mapped) else 0
        side = min(_PATH_LOSS_SIDE, extent / _PATH_LOSS_CELLS_ACROSS) or _PATH_LOSS_SIDE
        cells = Cells.gather(replace(mapped, room=np.full(len(mapped), "", object)), side)
        given = {
            radio: np.array([*np.subtract((x, y), self._corner), self._storeys[floor]])
            for radio, (x, y, floor) in self.given.items()
        }
        return PathLoss.fit(cells, self._points(cells.places), given, rule)
