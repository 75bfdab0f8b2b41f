"""What a fit knows of the building besides its survey."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import shapely

Position = tuple[float, float, str]
"""x and y in metres, and the floor."""


@dataclass(frozen=True)
class Layout:
    """Floors are labelled as the survey labels them, so "" where it has none.

    It holds nothing of a floor that the survey lacks. It may hold rooms that were not surveyed,
    and transmitters that the survey, or a fold of it, never heard.
    """

    transmitters: Mapping[str, Position] = field(default_factory=dict)  # or receivers, by id
    rooms: Mapping[tuple[str, str], shapely.Geometry] = field(default_factory=dict)  # floor, name
    walkable: Mapping[str, shapely.Geometry] = field(default_factory=dict)  # by floor, where drawn


NO_LAYOUT = Layout()
