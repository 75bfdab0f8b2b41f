"""Where a site's frame lies on Earth.

The frame is the plane that touches the WGS 84 ellipsoid at the anchor: an orthographic projection.
"""

import math
from functools import lru_cache

from pydantic import BaseModel, ConfigDict, Field

from radiofix_schemas.names import Metres

MAX_REACH = 100_000.0  # metres from the anchor; the plane's scale is then off by 0.01%
_EQUATORIAL_RADIUS = 6_378_137.0  # metres, WGS 84
_ECCENTRICITY_SQUARED = 6.69437999014e-3
_SQUASH = 1 - _ECCENTRICITY_SQUARED
_SAME_METRES, _SITE_METRES = 0.05, 200.0  # two frames are one if this close, over this distance


class Earth(BaseModel):
    """The latitude and longitude of one point of the site, and the way its y axis points."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    lat: float = Field(ge=-89, le=89)
    lon: float = Field(ge=-180, le=180)
    x: Metres = 0.0
    y: Metres = 0.0
    bearing: float = Field(
        default=0.0, description="Of the y axis, in degrees clockwise from north"
    )

    def __str__(self) -> str:
        turned = f" and a bearing of {self.bearing:g}°" if self.bearing else ""
        point = f"({self.x:.10g}, {self.y:.10g})"
        return f"{point} at latitude {self.lat:.10g}, longitude {self.lon:.10g}{turned}"

    def lat_lon(self, x: float, y: float, digits: int = 7) -> tuple[float, float]:
        """A point of the site in WGS 84. Seven digits resolve a centimetre."""
        sin, cos, sin_turn, cos_turn, east_radius, north_radius = _plane(self.lat, self.bearing)
        x, y = x - self.x, y - self.y
        east, north = x * cos_turn + y * sin_turn, y * cos_turn - x * sin_turn
        drop = (east * east / east_radius + north * north / north_radius) / 2  # to the ground
        outward = (east_radius - drop) * cos - north * sin
        polar = (east_radius * _SQUASH - drop) * sin + north * cos
        lat = math.degrees(math.atan2(polar, _SQUASH * math.hypot(outward, east)))
        lon = self.lon + math.degrees(math.atan2(east, outward))
        return round(lat, digits), round((lon + 180) % 360 - 180, digits)

    def xy(self, lat: float, lon: float) -> tuple[float, float]:
        """The inverse of `lat_lon`, to a millimetre within 30 km of the anchor."""
        sin, cos, sin_turn, cos_turn, _, _ = _plane(self.lat, self.bearing)
        outward, east, polar = self._chord(lat, lon)
        north = polar * cos - outward * sin
        x, y = east * cos_turn - north * sin_turn, east * sin_turn + north * cos_turn
        return self.x + x, self.y + y

    def distance(self, lat: float, lon: float) -> float:
        """Metres from the anchor, in a straight line."""
        return math.hypot(*self._chord(lat, lon))

    def agrees_with(self, other: "Earth") -> bool:
        """Whether both describe one frame, by whichever of its points."""
        points = (self.x, self.y), (self.x + _SITE_METRES, self.y)
        return other.distance(self.lat, self.lon) < MAX_REACH and all(
            math.dist(point, other.xy(*self.lat_lon(*point))) < _SAME_METRES for point in points
        )

    def _chord(self, lat: float, lon: float) -> tuple[float, float, float]:
        """From the anchor to a point: away from the Earth's axis, east, and along that axis."""
        (radius, polar), (own_radius, own_polar) = _on_meridian(lat), _on_meridian(self.lat)
        apart = math.radians(lon - self.lon)
        return radius * math.cos(apart) - own_radius, radius * math.sin(apart), polar - own_polar


def _on_meridian(lat: float) -> tuple[float, float]:
    """Metres from the Earth's axis, and from the plane of the equator."""
    sin, cos = math.sin(math.radians(lat)), math.cos(math.radians(lat))
    radius = _EQUATORIAL_RADIUS / math.sqrt(1 - _ECCENTRICITY_SQUARED * sin * sin)
    return radius * cos, radius * _SQUASH * sin


@lru_cache(maxsize=256)
def _plane(lat: float, bearing: float) -> tuple[float, float, float, float, float, float]:
    """The sine and cosine of both angles, and the radii of curvature to the east and north."""
    sin, cos, turn = math.sin(math.radians(lat)), math.cos(math.radians(lat)), math.radians(bearing)
    flattening = 1 - _ECCENTRICITY_SQUARED * sin * sin
    radius = _EQUATORIAL_RADIUS / math.sqrt(flattening)
    return sin, cos, math.sin(turn), math.cos(turn), radius, radius * _SQUASH / flattening
