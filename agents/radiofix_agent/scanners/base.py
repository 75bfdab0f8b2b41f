"""What every scanner takes, gives and raises."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import NamedTuple

from radiofix_schemas.errors import RadiofixError


class ScanError(RadiofixError):
    """The radio cannot scan. The text says how to fix that."""


class BusyError(ScanError):
    """Something else is using the radio, so trying again may help."""


class DeniedError(ScanError):
    """Permission to scan is missing."""


class Reading(NamedTuple):
    """One transmitter, as the operating system lists it."""

    transmitter: str
    rssi: float  # dBm
    age: float | None = None  # seconds since it was heard; None where the system does not say
    frequency: int | None = None  # MHz
    ssid: str = ""  # only to honour _nomap
    connected: bool = False  # its RSSI is renewed all the time, with no scan


@dataclass(frozen=True, kw_only=True)
class Settings:
    """How to use the radio."""

    interface: str | None = None  # None for the first one
    frequencies: tuple[int, ...] = ()  # MHz; empty for all
    cache_only: bool = False  # never start a scan
    max_age: float = 10.0  # seconds
    beacon_addresses: bool = False  # list a beacon under its address too


class Scanner(ABC):
    """One operating system's way to list what a radio hears."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings

    @abstractmethod
    def read(self) -> list[Reading]:
        """Scan, unless the settings forbid it, and list all that the system knows of."""

    def close(self) -> None:  # noqa: B027 (most scanners hold nothing)
        """Release the radio."""
