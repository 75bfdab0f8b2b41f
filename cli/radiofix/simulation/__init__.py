"""A simulated building with its radio and people, for the demo, tests and benchmarks."""

from radiofix.simulation.building import Building, Position, Room, Storey
from radiofix.simulation.fading import HELD, PLACED, WORN, Fading
from radiofix.simulation.office import DEVICES, office
from radiofix.simulation.radio import Device, Radio, Transmitter
from radiofix.simulation.walker import Walker

__all__ = [
    "DEVICES",
    "HELD",
    "PLACED",
    "WORN",
    "Building",
    "Device",
    "Fading",
    "Position",
    "Radio",
    "Room",
    "Storey",
    "Transmitter",
    "Walker",
    "office",
]
