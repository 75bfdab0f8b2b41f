"""A simulated building with its radio and people, for the demo, tests and benchmarks."""

from radiofix.simulation.building import Building, Position, Room, Storey
from radiofix.simulation.office import DEVICES, office
from radiofix.simulation.radio import Radio, Transmitter
from radiofix.simulation.walker import Walker

__all__ = [
    "DEVICES",
    "Building",
    "Position",
    "Radio",
    "Room",
    "Storey",
    "Transmitter",
    "Walker",
    "office",
]
