"""What a device hears in a simulated building."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from radiofix.simulation.building import Building, Position
from radiofix.simulation.fading import HELD, Fading, Links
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
# Usual figures for ultra-wideband ranging, in metres. A path through walls reads long.
RANGE_NOISE, RANGE_BIAS, WALL_EXCESS, RANGE_REACH = 0.1, 0.2, 0.4, 30.0


class Transmitter(NamedTuple):
    """An access point on the ceiling."""

    id: str
    x: float
    y: float
    floor: str


class Radio:
    """RSSI by the multi-wall model, with shadowing fixed in space and each device's own fading.

    RSSI = L₁ − 10·n·log₁₀(distance) − walls·Lw − floors·Lf + shadowing + fading

    A number for `fading` is the spread in dB of a held device's. `seed` fixes the shadowing, and
    fading comes from the caller's rng.
    """

    def __init__(
        self,
        building: Building,
        transmitters: Sequence[Transmitter],
        *,
        fading: Fading | float = HELD,
        seed: int = 0,
    ) -> None:
        self.building = building
        self.transmitters = tuple(transmitters)
        self.fading = fading if isinstance(fading, Fading) else HELD.with_spread(fading)
        self._xy = np.array([(each.x, each.y) for each in transmitters])
        self._storey = np.array([building.floors.index(each.floor) for each in transmitters])
        self._walls = [np.array(building.walls(floor)) for floor in building.floors]
        rng = np.random.default_rng(seed)
        shape = (len(building.floors), len(transmitters), SHADOW_WAVES)
        self._waves = rng.normal(0, 1 / SHADOW_LENGTH, (*shape, 2))  # radians per metre
        self._phases = rng.uniform(0, 2 * np.pi, shape)
        self._range_bias = rng.normal(0, RANGE_BIAS, len(transmitters))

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
        """The first scan of a new device. For scans that follow one another, keep a `Device`."""
        return Device(self, rng).scan(at, 0.0)

    def ranges(self, at: Position, rng: np.random.Generator) -> dict[str, float]:
        """Measured metres to each transmitter within reach on the same floor."""
        xy, storey = np.array([at.x, at.y]), self.building.floors.index(at.floor)
        true = np.hypot(np.linalg.norm(self._xy - xy, axis=1), MOUNT_HEIGHT)
        excess = rng.gamma(_walls_crossed(xy, self._xy, self._walls[storey]), WALL_EXCESS)
        measured = rng.normal(true + self._range_bias + excess, RANGE_NOISE).round(2).tolist()
        reached = np.flatnonzero((self._storey == storey) & (true <= RANGE_REACH))
        return {self.transmitters[each].id: measured[each] for each in reached}

    def scans(
        self,
        positions: Sequence[Position],
        rng: np.random.Generator,
        repeats: int = 1,
        gap: float = 2.0,
    ) -> Scans:
        """One device's scans, `gap` seconds apart and `repeats` at each position, with places."""
        return self.along([[at for at in positions for _ in range(repeats)]], rng, gap)

    def along(
        self, paths: Sequence[Sequence[Position]], rng: np.random.Generator, gap: float
    ) -> Scans:
        """A device for each path, with a scan at each position, `gap` seconds apart."""
        levels = []
        for path in paths:
            device = Device(self, rng)
            levels += [device.levels(at, gap * n) for n, at in enumerate(path)]
        places = [at for path in paths for at in path]
        return Scans.from_dense(
            levels,
            [each.id for each in self.transmitters],
            xy=np.array([(at.x, at.y) for at in places]),
            floor=[at.floor for at in places],
            room=[at.room for at in places],
        )

    def survey(self, rng: np.random.Generator, spacing: float = 2.0, repeats: int = 3) -> Scans:
        """Scans on a grid over the whole building."""
        return self.scans(self.building.grid(spacing, spacing / 2), rng, repeats)


class Device:
    """Scans in a building. Scans that are close in time and place share some of their fading."""

    def __init__(self, radio: Radio, rng: np.random.Generator) -> None:
        self._radio = radio
        self._links = Links(radio.fading, len(radio.transmitters), rng)
        self._at: Position | None = None
        self._time = 0.0
        self._means = np.empty(0)

    def levels(self, at: Position, time: float) -> NDArray[np.float64]:
        """Each transmitter's RSSI in whole dBm, or NaN for not heard. `time` is in seconds."""
        metres = 0.0
        if at != (last := self._at):
            metres = math.dist(at[:2], last[:2]) if last and last.floor == at.floor else math.inf
            self._at, self._means = at, self._radio.mean_levels(at)
        seconds, self._time = abs(time - self._time), time
        levels = np.rint(self._means + self._links.step(seconds, metres))
        return np.where(levels < SENSITIVITY, np.nan, levels)

    def scan(self, at: Position, time: float) -> dict[str, float]:
        """What it hears, by transmitter id."""
        levels = zip(self._radio.transmitters, self.levels(at, time).tolist(), strict=True)
        return {each.id: level for each, level in levels if not math.isnan(level)}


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
