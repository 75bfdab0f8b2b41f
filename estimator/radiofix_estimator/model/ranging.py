"""The part of a model that locates by ranges, and its answers beside those by RSSI."""

from dataclasses import dataclass, replace

import numpy as np

from radiofix_estimator.core import Bools, Floats, Places, Posterior, Priors, Scans
from radiofix_estimator.core.layout import MIN_POSITIONS
from radiofix_estimator.core.posterior import Located
from radiofix_estimator.methods.base import Method
from radiofix_estimator.ranging.posterior import Hint, Ranged, weigh
from radiofix_estimator.ranging.range_map import RangeMap


@dataclass(frozen=True, eq=False)
class Ranging:
    """radius95 = slope × (spread + misfit), and at least min_radius."""

    map: RangeMap
    slope: float
    min_radius: float = 0.5  # metres, as for RSSI
    rangers: tuple[str, ...] = ()  # ids that the survey ranged and never heard, so have no RSSI map

    def radius(self, ranged: Ranged) -> Floats:
        """In metres."""
        return np.maximum(self.slope * (ranged.posterior.spread + ranged.misfit), self.min_radius)

    def refined(
        self,
        located: Located,
        ranges: Scans,
        method: Method,
        rssi: Scans,
        offline: Bools,
        priors: Priors,
    ) -> Located:
        """The answers by `rssi` alone, with new ones for the scans that have a usable range."""
        ranges = self.map.usable(ranges)
        if not len(rows := np.flatnonzero(ranges.counts)):
            return located
        hint = Hint.of(located, rssi.counts > 0, ranges.counts, self.map.likelihood).take(rows)
        ranges, rssi = ranges.take(rows), rssi.take(rows)

        def by_rssi(part: slice, places: Places) -> Floats:
            own = rssi.take(part)
            return method.log_likelihood(own, offline, places) * (own.counts > 0)[:, None]

        own_priors = priors and [priors[row] for row in rows.tolist()]
        found = weigh(self.map, ranges, hint, by_rssi if len(rssi.levels) else None, own_priors)
        posterior, order = found.posterior, np.arange(len(located.fixed))
        if len(rows) < len(order):
            order[rows] = len(order) + np.arange(len(rows))
            posterior = Posterior.join([located.posterior, posterior], posterior.best).take(order)
        fixed, radius, outside = (
            located.fixed.copy(),
            located.radius95.copy(),
            located.outside.copy(),
        )
        fixed[rows], radius[rows] = True, self.radius(found)
        # Ranges that fit overrule RSSI that does not, if they are enough to check each other.
        unsure = (rssi.counts > 0) & (ranges.counts < MIN_POSITIONS)
        unfit = (found.misfit > 0) & (outside[rows] | (rssi.counts == 0))
        outside[rows] = np.where(unsure, outside[rows], unfit)
        ranged = np.isin(np.arange(len(order)), rows)
        return replace(
            located,
            posterior=posterior,
            fixed=fixed,
            radius95=radius,
            outside=outside,
            ranged=ranged,
        )
