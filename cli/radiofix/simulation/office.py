"""The two-floor office of `radiofix demo`."""

from radiofix.simulation.building import STAIRS, Building, Storey
from radiofix.simulation.fading import HELD, Fading
from radiofix.simulation.radio import Radio, Transmitter

DEVICES = ("badge-1", "badge-2", "badge-3", "cart-1", "laptop-1", "phone-1")
STEP_COUNTERS = ("badge-1", "cart-1", "phone-1")  # those of them that also send their moves

_BUILDING = Building(
    length=32.0,
    width=16.0,
    storeys=(
        Storey(
            "1",
            south={"Reception": 10, "Canteen": 14, "Kitchen": 8},
            north={STAIRS: 4, "Workshop": 12, "Lab": 10, "Storeroom": 6},
        ),
        Storey(
            "2",
            south={"Open office": 16, "Library": 8, "Lounge": 8},
            north={STAIRS: 4, "Boardroom": 10, "Meeting room": 8, "Studio": 10},
        ),
    ),
)
_ACCESS_POINTS = {
    "1": [(3, 3), (6, 13), (13, 2), (14, 12), (17, 8), (22, 3), (23, 14), (29, 2), (30, 12)],
    "2": [(2, 4), (2, 14), (9, 12), (12, 3), (16, 8), (18, 14), (21, 2), (28, 13), (30, 4)],
}


def office(seed: int = 0, fading: Fading = HELD) -> Radio:
    """The office with nine access points on each floor, at locally administered addresses."""
    transmitters = [
        Transmitter(f"02:00:00:00:0{floor}:{number:02x}", x, y, floor)
        for floor, spots in _ACCESS_POINTS.items()
        for number, (x, y) in enumerate(spots, start=1)
    ]
    return Radio(_BUILDING, transmitters, fading=fading, seed=seed)
