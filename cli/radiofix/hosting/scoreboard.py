"""The demo's estimates beside the truth."""

import math
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

from rich.console import Group, RenderableType
from rich.text import Text

from radiofix.live_table import metres, table
from radiofix.simulation import STEP_COUNTERS, Position
from radiofix_broker import Location, Update


class Scored(NamedTuple):
    """A location, and where its scan was truly made."""

    location: Location
    truth: Position
    error: float  # metres

    def __str__(self) -> str:
        location = self.location
        return (
            f"{location.device}: estimate {_place(location)}; truth {_place(self.truth)};"
            f" error {self.error:.1f} m, radius95 {metres(location.radius95)} m"
        )


class Scoreboard:
    """Each device's latest estimate against the truth, and the totals so far."""

    def __init__(self, truth: Callable[[str, float], Position | None]) -> None:
        self._truth = truth
        self._latest: dict[str, Scored] = {}
        self._counts: Counter[str] = Counter()
        self._error_sums = {False: 0.0, True: 0.0}  # by whether the device counts steps

    def take(self, update: Update, _now: float = 0.0, /) -> Scored | None:
        """Score an update, if it is the location of a simulated scan."""
        if not isinstance(update, Location) or update.x is None or update.y is None:
            return None
        if (truth := self._truth(update.device, update.t)) is None:
            return None
        error = math.dist((update.x, update.y), (truth.x, truth.y))
        self._error_sums[update.device in STEP_COUNTERS] += error
        self._counts.update(
            scans=1,
            stepped=update.device in STEP_COUNTERS,
            floor=update.floor == truth.floor,
            room=(update.floor, update.room) == (truth.floor, truth.room),
            within=error <= (update.radius95 or 0),
        )
        scored = self._latest[update.device] = Scored(update, truth, error)
        return scored

    def totals(self) -> str:
        """How well it has done so far."""
        if not (scans := self._counts["scans"]):
            return "No scan has been located yet."
        floor, room, within = (self._counts[name] / scans for name in ("floor", "room", "within"))
        sums, stepped = self._error_sums, self._counts["stepped"]
        text = (
            f"{scans:,} simulated scans: mean error {sum(sums.values()) / scans:.1f} m, right floor"
            f" {floor:.0%}, right room {room:.0%}, within radius95 {within:.0%}"
        )
        if 0 < stepped < scans:
            text += (
                f"\nMean error with a step counter {sums[True] / stepped:.1f} m,"
                f" and without {sums[False] / (scans - stepped):.1f} m"
            )
        return text

    def draw(self, _now: float, _height: int, /) -> RenderableType:
        rows = table(["Device", "Steps", "Estimate", "Truth"], ["Error m", "± m"])
        for device, (location, truth, error) in sorted(self._latest.items()):
            right = (location.floor, location.room) == (truth.floor, truth.room)
            rows.add_row(
                Text(device),
                "yes" if device in STEP_COUNTERS else "",
                Text(_room(location), "green" if right else "yellow"),
                Text(_room(truth)),
                Text(metres(error), "green" if error <= (location.radius95 or 0) else "yellow"),
                metres(location.radius95),
            )
        return Group(rows, "", self.totals())


def _room(place: Location | Position) -> str:
    return f"{place.room or 'no room'}, floor {place.floor}"


def _place(place: Location | Position) -> str:
    return f"({metres(place.x)}, {metres(place.y)}) {_room(place)}"
