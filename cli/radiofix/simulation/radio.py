"""What a device hears in a simulated building."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from radiofix.simulation.building import Building, Position
from radiofix_estimator.core.scans import Scans

# Usual figures for 2.4 GHz Wi-Fi in an office with light walls and concrete floors.
LEVEL_AT_1M = -38.0  # dBm
PATH_LOSS_EXPONENT = 2.4
WALL_LOSS = 4.0  # dB
FLOOR_LOSS = 14.0  # dB
FLOOR_HEIGHT = 3.5  # metres
MOUNT_HEIGHT = 1.5  # metres from a carried device up to a transmitter
SHADOWING = 3.0  # dB, standard deviation
SHADOW_LENGTH = 3.0  # metres over which shadowing stays alike
SHADOW_WAVES = 32  # random waves whose sum is close to a Gaussian field
SENSITIVITY = -92.0  # dBm; nothing weaker is heard
MISS_RATE = 0.04  # fraction of readings lost however strong they are


class Transmitter(NamedTuple):
    """An access point on the ceiling."""

    id: str
    x: float
    y: float
    floor: str


class Radio:
    """RSSI by the multi-wall model, with shadowing fixed in space and fading fresh each scan.

    RSSI = L₁ − 10·n·log₁₀(distance) − walls·Lw − floors·Lf + shadowing + fading

    `fading` is in dB. `seed` fixes the shadowing; each scan's fading comes from the caller's rng.
    """

    def __init__(
        self,
        building: Building,
        transmitters: Sequence[Transmitter],
        *,
        fading: float = 3.0,
        seed: int = 0,
    ) -> None:
        self.building = building
        self.transmitters = tuple(transmitters)
        self._fading = fading
        self._xy = np.array([(each.x, each.y) for each in transmitters])
        self._storey = np.array([building.floors.index(each.floor) for each in transmitters])
        self._walls = [np.array(building.walls(floor)) for floor in building.floors]
        rng = np.random.default_rng(seed)
        shape = (len(building.floors), len(transmitters), SHADOW_WAVES)
        self._waves = rng.normal(0, 1 / SHADOW_LENGTH, (*shape, 2))  # radians per metre
        self._phases = rng.uniform(0, 2 * np.pi, shape)

    def mean_levels(self, at: Position) -> NDArray[np.float64]:
        """Each transmitter's RSSI in dBm before fading."""
        xy, storey = np.array([at.x, at.y]), self.building.floors.index(at.floor)
        rise = (self._storey - storey) * FLOOR_HEIGHT + MOUNT_HEIGHT
        distance = np.hypot(np.linalg.norm(self._xy - xy, axis=1), rise)
        waves = np.cos(self._waves[storey] @ xy + self._phases[storey])
        levels: NDArray[np.float64] = (
            LEVEL_AT_1M
            - 10 * PATH_LOSS_EXPONENT * np.log10(distance)
            - WALL_LOSS * _walls_crossed(xy, self._xy, self._walls[storey])
            - FLOOR_LOSS * np.abs(self._storey - storey)
            + SHADOWING * np.sqrt(2 / SHADOW_WAVES) * waves.sum(axis=1)
        )
        return levels

    def scan(self, at: Position, rng: np.random.Generator) -> dict[str, float]:
        """One scan: whole dBm by transmitter id."""
        levels = self._fade(self.mean_levels(at), rng).tolist()
        return {
            each.id: level
            for each, level in zip(self.transmitters, levels, strict=True)
            if not np.isnan(level)
        }

    def scans(
        self, positions: Sequence[Position], rng: np.random.Generator, repeats: int = 1
    ) -> Scans:
        """`repeats` scans in a row at each position, labelled with their true place."""
        means = np.array([self.mean_levels(at) for at in positions])
        places = [at for at in positions for _ in range(repeats)]
        return Scans.from_dense(
            self._fade(means.repeat(repeats, axis=0), rng),
            [each.id for each in self.transmitters],
            xy=np.array([(at.x, at.y) for at in places]),
            floor=[at.floor for at in places],
            room=[at.room for at in places],
        )

    def survey(self, rng: np.random.Generator, spacing: float = 2.0, repeats: int = 3) -> Scans:
        """Scans on a grid over the whole building."""
        return self.scans(self.building.grid(spacing, spacing / 2), rng, repeats)

    def _fade(self, means: NDArray[np.float64], rng: np.random.Generator) -> NDArray[np.float64]:
        levels = np.round(rng.normal(means, self._fading))
        missed = (levels < SENSITIVITY) | (rng.random(means.shape) < MISS_RATE)
        return np.where(missed, np.nan, levels)


def _walls_crossed(
    start: NDArray[np.float64], ends: NDArray[np.float64], walls: NDArray[np.float64]
) -> NDArray[np.int64]:
    """How many of `walls` (walls, 2, 2) cut the line from `start` to each of `ends` (n, 2)."""
    first, second, ends = walls[:, 0], walls[:, 1], ends[:, None]
    wall_spans_line = _side(start, ends, first) != _side(start, ends, second)
    line_spans_wall = _side(first, second, start) != _side(first, second, ends)
    crossed: NDArray[np.int64] = (wall_spans_line & line_spans_wall).sum(axis=1)
    return crossed


def _side(
    start: NDArray[np.float64], end: NDArray[np.float64], point: NDArray[np.float64]
) -> NDArray[np.bool_]:
    """Whether `point` is to the left of the line from `start` to `end`."""
    line, offset = end - start, point - start
    return line[..., 0] * offset[..., 1] > line[..., 1] * offset[..., 0]
