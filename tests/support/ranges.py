"""A simulated hall with anchors that measure distance, on one floor or two."""

from dataclasses import dataclass, field, replace

import numpy as np

from radiofix_estimator.core import Scans
from radiofix_estimator.core.layout import Layout

SPOTS = [(0, 0), (10, 0), (20, 0), (20, 12), (10, 12), (0, 12)]


@dataclass
class Hall:
    """20 × 12 m, with a room in each half. The defaults are those of ultra-wideband."""

    noise: float = 0.08  # metres
    bias: tuple = (0.0,) * 6
    height: float = 1.5  # of the anchors, above the devices
    blocked: float = 0.0  # the fraction of the ranges that read long
    floors: tuple = ("1",)
    rng: np.random.Generator = field(default_factory=lambda: np.random.default_rng(0))

    @property
    def positions(self):
        return {
            f"a{floor}{n}": (x, y, floor) for floor in self.floors for n, (x, y) in enumerate(SPOTS)
        }

    @property
    def layout(self):
        return Layout(self.positions)

    def scans(self, xy, floor="1", *, rssi=False, **labels):
        """A third of the ranges get through a floor."""
        xy, rng = np.asarray(xy, float), self.rng
        floor = np.broadcast_to(floor, len(xy))
        at = np.array([[x, y, int(on)] for x, y, on in self.positions.values()])
        storeys = at[:, 2] - floor.astype(int)[:, None]
        flat = np.linalg.norm(xy[:, None] - at[:, :2], axis=2)
        true = np.hypot(flat, self.height + 3.2 * storeys)
        metres = true + np.tile(self.bias, len(self.floors)) + rng.normal(0, self.noise, true.shape)
        metres += (rng.random(true.shape) < self.blocked) * rng.uniform(1, 8, true.shape)
        metres[(storeys != 0) & (rng.random(true.shape) > 1 / 3)] = np.nan
        levels = -45 - 25 * np.log10(true + 1) - 15 * abs(storeys) + rng.normal(0, 4, true.shape)
        room = np.where(xy[:, 0] < 10, "West", "East")
        labels |= {"xy": xy, "floor": floor, "room": room}
        scans = Scans.from_dense(levels.round(), self.positions, **labels)
        scans = replace(scans, ranges=Scans.from_dense(metres.round(3), self.positions))
        return scans if rssi else scans.select(())

    def survey(self, spacing=3.0, *, rssi=False):
        grid = np.mgrid[1:19.1:spacing, 1.5:11:spacing].reshape(2, -1).T.repeat(3, axis=0)
        floor = np.repeat(self.floors, len(grid))
        return self.scans(np.tile(grid, (len(self.floors), 1)), floor, rssi=rssi)

    def anywhere(self, count=200, *, rssi=False):
        xy = self.rng.uniform((1, 1), (19, 11), (count, 2))
        return self.scans(xy, self.rng.choice(self.floors, count), rssi=rssi)


def judged(model, scans):
    """The mean error, the fraction within radius95, and the median of that."""
    located = model.locate(scans)
    assert located.fixed.all()
    error = np.linalg.norm(located.posterior.best.xy - scans.xy, axis=1)
    return error.mean(), (error <= located.radius95).mean(), np.median(located.radius95)
