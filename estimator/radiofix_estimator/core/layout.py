"""What a fit knows of the building besides its survey."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import shapely

from radiofix_estimator.core.arrays import Floats
from radiofix_estimator.core.places import Places

MIN_POSITIONS = 3  # with fewer, a device and its mirror image hear the same

Position = tuple[float, float, str]
"""x and y in metres, and the floor."""


@dataclass(frozen=True)
class Layout:
    """Floors are labelled as the survey labels them, so "" where it has none.

    It holds nothing of a floor that the survey lacks, unless that is too thin to map any. It may
    hold rooms that were not surveyed, and transmitters that the survey, or a fold, never heard.
    """

    transmitters: Mapping[str, Position] = field(default_factory=dict)  # or receivers, by id
    rooms: Mapping[tuple[str, str], shapely.Geometry] = field(default_factory=dict)  # floor, name
    walkable: Mapping[str, shapely.Geometry] = field(default_factory=dict)  # by floor, where drawn
    walls: Mapping[str, shapely.Geometry] = field(default_factory=dict)  # likewise
    transmitter_rooms: Mapping[str, str] = field(default_factory=dict)  # unless well surveyed
    floors: tuple[str, ...] = ()  # from the lowest up, if a site's description lists them

    @property
    def places(self) -> Places:
        """Where the transmitters stand."""
        xy = np.reshape([at[:2] for at in self.transmitters.values()], (-1, 2)).astype(np.float64)
        floors = np.array([at[2] for at in self.transmitters.values()], object)
        rooms = np.array(
            [self.transmitter_rooms.get(name, "") for name in self.transmitters], object
        )
        return Places.named(xy, floors, rooms)

    def storeys_of(self, places: Places) -> Floats:
        """The storey of each place: its floor's number, or else its place in the description."""
        names = places.floors
        if all(name.removeprefix("-").isdecimal() for name in names):
            return np.array([float(name) for name in names])[places.floor]
        order = [*dict.fromkeys([*self.floors, *sorted(self.places.floors), *names])]
        return np.array([float(order.index(name)) for name in names])[places.floor]


NO_LAYOUT = Layout()
