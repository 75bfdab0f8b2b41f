"""Brings files in latitude and longitude into one frame, in metres."""

from dataclasses import dataclass, replace

import numpy as np

from radiofix_estimator.core.arrays import Floats
from radiofix_estimator.core.scans import Scans
from radiofix_schemas.earth import MAX_REACH, Earth
from radiofix_schemas.errors import RadiofixError
from radiofix_schemas.site import Site

_ANCHOR_DIGITS = 3  # some 100 m, so that files of one building tend to choose the same origin
_MAX_LATITUDE = 89.0
_HOW_TO_PLACE = (
    "give the site file an `earth`, for `radiofix site import` or --site-file; or use Place on"
    " Earth in the dashboard's Set up"
)


@dataclass
class Projection:
    """The frame that some files share. Unless it is given, the first in degrees chooses it."""

    earth: Earth | None = None
    in_metres: str = ""  # what has metres already, with no place on Earth
    chosen_by: str = ""  # the file that chose `earth`
    used: bool = False  # something has been projected

    def follow(self, site: Site, name: str) -> None:
        """Take the frame of a site's description, before any file is read."""
        self.earth, self.in_metres = site.earth, name if site.has_geometry else ""

    def project(self, degrees: Floats, name: str) -> Floats:
        """(points, 2) x and y from latitude and longitude. NaN stays so."""
        known = ~np.isnan(degrees[:, 0])
        xy = np.full(degrees.shape, np.nan)
        if not known.any():
            return xy
        points, which = np.unique(degrees[known], axis=0, return_inverse=True)
        earth = self.settle(anchor_near(points), name)
        if (metres := distances(earth, points)).max() > MAX_REACH:
            lat, lon = points[metres.argmax()]
            swapped = ". One of them has latitude and longitude swapped"
            raise RadiofixError(
                f"{name} has a point at latitude {lat:.5f}, longitude {lon:.5f}, which is"
                f" {metres.max() / 1000:,.0f} km from {self.chosen_by or 'the site'} at"
                f" {earth.lat:.5f}, {earth.lon:.5f}"
                + (swapped if earth.distance(lon, lat) <= MAX_REACH else ""),
                hint="" if self.chosen_by else f"if the site is not there, {_HOW_TO_PLACE}",
            )
        xy[known] = np.array([earth.xy(*point) for point in points.tolist()])[which.ravel()]
        self.used = True
        return xy

    def settle(self, proposed: Earth, name: str) -> Earth:
        """The frame for something in degrees: the one that there is, or else the one proposed."""
        if not self.earth:
            if self.in_metres:
                raise RadiofixError(
                    f"{name} is in latitude and longitude, but {self.in_metres} is in metres and"
                    " has no place on Earth, so the two cannot be lined up. Place the site on"
                    " Earth first",
                    hint=_HOW_TO_PLACE,
                )
            self.earth, self.chosen_by = proposed, name
        return self.earth

    def add_metres(self, name: str) -> None:
        """A file in metres is in the frame that was given. It cannot know one just chosen."""
        if self.chosen_by:
            raise RadiofixError(
                f"{name} is in metres, but {self.chosen_by} is in latitude and longitude, so the"
                " two cannot be lined up. Give both in degrees, or place those metres on Earth",
                hint=_HOW_TO_PLACE,
            )
        self.in_metres = self.in_metres or name

    def place(self, scans: Scans, name: str) -> Scans:
        """Scans that were read apart from the other files, in this frame."""
        if not scans.has_xy.any():
            return scans
        if not (own := scans.earth):
            self.add_metres(name)
            return scans
        self.settle(own, name)
        degrees = np.full(scans.xy.shape, np.nan)
        degrees[scans.has_xy] = [own.lat_lon(x, y, 12) for x, y in scans.xy[scans.has_xy].tolist()]
        return replace(scans, xy=self.project(degrees, name), earth=self.earth)


def anchor_near(degrees: Floats) -> Earth:
    """A frame with north up, whose origin is a round point near the middle of these."""
    lat, lon = (round(_median(angles), _ANCHOR_DIGITS) for angles in degrees.T)
    return Earth(lat=min(max(lat, -_MAX_LATITUDE), _MAX_LATITUDE), lon=lon)


def distances(earth: Earth, degrees: Floats) -> Floats:
    """Metres from the anchor to each latitude and longitude."""
    points, which = np.unique(degrees, axis=0, return_inverse=True)
    return np.array([earth.distance(*point) for point in points.tolist()])[which.ravel()]


def _median(angles: Floats) -> float:
    """Taken about their circular mean, as they may lie on both sides of the antimeridian."""
    mean = np.angle(np.exp(1j * np.radians(angles)).sum(), deg=True)
    return float(wrapped(mean + np.median(wrapped(angles - mean))))


def wrapped(angles: Floats) -> Floats:
    """Degrees from -180 to 180."""
    return np.asarray((angles + 180) % 360 - 180)
