"""A simulated building with its radio and people, for the demo, tests and benchmarks."""

from radiofix.simulation.building import Building, Position, Room, Storey
from radiofix.simulation.fading import HELD, PLACED, WORN, Fading
from radiofix.simulation.office import DEVICES, STEP_COUNTERS, office
from radiofix.simulation.radio import Device, Radio, Transmitter
from radiofix.simulation.steps import StepCounter
from radiofix.simulation.walker import Walker

__all__ = [
    "DEVICES",
    "HELD",
    "PLACED",
    "STEP_COUNTERS",
    "WORN",
    "Building",
    "Device",
    "Fading",
    "Position",
    "Radio",
    "Room",
    "StepCounter",
    "Storey",
    "Transmitter",
    "Walker",
    "office",
]
