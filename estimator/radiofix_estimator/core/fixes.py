"""The answer to one scan, as plain values that are rounded for publishing."""

from typing import NamedTuple


def rounded(value: float, parts: float) -> float:
    """To so many parts of a unit. `round` is slower, as it goes through decimal digits."""
    return (value * parts + 0.5) // 1 / parts


class ScanFix(NamedTuple):
    """Where one scan alone puts a device. A field is None where it is not known."""

    x: float | None = None  # metres
    y: float | None = None
    floor: str | None = None
    room: str | None = None
    radius95: float | None = None  # metres


class Fix(NamedTuple):
    """Where a device is. `Fix()` is no fix."""

    x: float | None = None  # metres
    y: float | None = None
    floor: str | None = None
    room: str | None = None  # with hysteresis along a track
    radius95: float | None = None  # metres
    speed: float | None = None  # metres a second; None at the start of a track
    heading: float | None = None  # degrees clockwise from the y axis; None at rest
    outside: bool = False  # the scan fits nowhere in the survey
    scan: ScanFix = ScanFix()
    floors: tuple[tuple[str, float], ...] = ()  # the most probable, each with its probability
    rooms: tuple[tuple[str | None, str, float], ...] = ()  # likewise, as floor, room, probability
    zones: tuple[tuple[str | None, str, float], ...] = ()  # the rooms and zones that it is in
