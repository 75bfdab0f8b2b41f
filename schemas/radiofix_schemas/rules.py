"""The rules by which a site raises alerts, and the file that holds them."""

from collections import Counter
from datetime import datetime
from typing import Annotated, Literal, Self, get_args

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from radiofix_schemas.errors import RadiofixError, first_fault
from radiofix_schemas.frames import MAX_VOLTS
from radiofix_schemas.groups import Group
from radiofix_schemas.names import Label, Name

MAX_RULES = 1_000
MAX_FILE_BYTES = 2 * 1024 * 1024
MAX_MINUTES = 366 * 1_440

Day = Literal["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
DAYS: tuple[Day, ...] = get_args(Day)
_DAY_NAMES = "monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"
_NOUNS = {
    None: ("device", "devices"),
    "person": ("person", "people"),
    "asset": ("asset", "assets"),
}


def _day(text: object) -> str:
    day = str(text).strip().lower()
    if len(day) < 3 or not any(name.startswith(day) for name in _DAY_NAMES):
        raise ValueError('name each day by itself, as in ["mon", "tue"]')
    return day[:3]


def _time_of_day(text: object) -> str:
    hour, _, minute = str(text).strip().partition(":")
    if not (hour.isdecimal() and minute.isdecimal() and len(minute) == 2) or (
        int(minute) > 59 or int(hour) * 60 + int(minute) > 1_440
    ):
        raise ValueError("give a time from 00:00 to 24:00")
    return f"{int(hour):02}:{int(minute):02}"


def _is_none(value: object) -> bool:
    """For fields that an earlier release would refuse, so that other rules are stored as before."""
    return value is None


TimeOfDay = Annotated[str, BeforeValidator(_time_of_day)]


class _Part(BaseModel):
    # People write this file, so a misspelt field is refused instead of ignored.
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, extra="forbid")


class Hours(_Part):
    """When a rule may fire, in the site's time zone."""

    days: tuple[Annotated[Day, BeforeValidator(_day)], ...] = Field(
        default=DAYS, min_length=1, max_length=7, description="On which the hours begin"
    )
    start: TimeOfDay = "00:00"
    end: TimeOfDay = Field(default="24:00", description="The next day's, unless after `start`")

    def include(self, local: datetime) -> bool:
        """Whether a local time is in these hours."""
        time, today, yesterday = f"{local:%H:%M}", DAYS[local.weekday()], DAYS[local.weekday() - 1]
        if self.start < self.end:
            return today in self.days and self.start <= time < self.end
        return (today in self.days and time >= self.start) or (
            yesterday in self.days and time < self.end
        )


class Rule(_Part):
    """A condition that raises an alert on `alert/<name>`."""

    name: Name
    when: Literal["leaves", "inside", "crowd", "silent", "battery"]
    group: Group | None = Field(default=None, description="A group or kind; null for any")
    device: Name | None = Field(default=None, description="Only this one")
    zone: Label | None = Field(default=None, description="A room or zone, in any letter case")
    floor: Label | None = Field(default=None, description="Of the zone; null for any")
    more_than: int | None = Field(default=None, ge=0, description="Devices, for a crowd")
    below: float | None = Field(
        default=None, gt=0, le=100, exclude_if=_is_none, description="Per cent, for a battery"
    )
    below_volts: float | None = Field(
        default=None,
        gt=0,
        le=MAX_VOLTS,
        exclude_if=_is_none,
        description="For a battery that tells its voltage",
    )
    minutes: float = Field(default=0, ge=0, le=MAX_MINUTES, description="That it must have lasted")
    hours: Hours | None = None

    @model_validator(mode="after")
    def _fits_its_condition(self) -> Self:
        if self.when == "silent" and (self.zone or self.floor):
            raise ValueError("a silent device is in no zone, so leave out zone and floor")
        if self.when == "silent" and self.minutes < 1:
            raise ValueError("say for how many minutes it is silent; at least 1")
        if self.when == "battery" and (self.zone or self.floor):
            raise ValueError("a battery is watched everywhere, so leave out zone and floor")
        if (self.when == "battery") != bool(self.below or self.below_volts):
            raise ValueError(
                "a battery needs below or below_volts, and no other condition has them"
            )
        if self.when not in ("silent", "battery") and not self.zone:
            raise ValueError("name the room or zone")
        if (self.when == "crowd") != (self.more_than is not None):
            raise ValueError("a crowd needs more_than, and no other condition has it")
        return self

    def watches(self, floor: str | None, zone: str | None) -> bool:
        """Whether a room or zone is the rule's."""
        same = zone is not None and zone.casefold() == (self.zone or "").casefold()
        return same and (self.floor is None or self.floor.casefold() == (floor or "").casefold())

    def continues(self, before: "Rule") -> bool:
        """Whether it has the condition and the room of what it was, so that open alerts stay."""
        if self.when != before.when or not self.zone:
            return self.when == before.when
        return self.watches(before.floor or self.floor, before.zone)

    def __str__(self) -> str:
        one, several = _NOUNS.get(self.group) or (
            f"device of {self.group}",
            f"devices of {self.group}",
        )
        who = self.device or f"any {one}"
        if self.device and self.group:
            who += f" (if it is {'an' if self.group == 'asset' else 'a'} {one})"
        crowd = f"1 {one} is" if self.more_than == 1 else f"{self.more_than} {several} are"
        counted = f", counting only {self.device}" if self.device else ""
        where = f"{self.zone} on floor {self.floor}" if self.floor else self.zone
        what = {
            "leaves": f"{who} leaves {where}",
            "inside": f"{who} is in {where}",
            "crowd": f"more than {crowd} in {where}{counted}",
            "silent": f"{who} is silent",
            "battery": f"{who} has a battery below {charge(self.below, self.below_volts, ' or ')}",
        }[self.when]
        what += f" for {duration(self.minutes * 60)}" if self.minutes else ""
        if hours := self.hours:
            what += f", from {hours.start} to {hours.end}"
            what += f" on {', '.join(hours.days)}" if set(hours.days) != set(DAYS) else ""
        return what


class RuleFile(_Part):
    """Rules, as one JSON file."""

    v: Literal[1] = 1
    rules: list[Rule] = Field(max_length=MAX_RULES)

    @model_validator(mode="after")
    def _names_differ(self) -> Self:
        for name, count in Counter(rule.name for rule in self.rules).items():
            if count > 1:
                raise ValueError(f"{count} rules are named {name!r}")
        return self

    @classmethod
    def parse(cls, data: bytes, source: str) -> Self:
        """Read a file. `source` names it in an error."""
        if len(data) > MAX_FILE_BYTES:
            raise RadiofixError(
                f"{source} is over the limit of {MAX_FILE_BYTES >> 20} MB for rules"
            )
        if data.lstrip().startswith(b"["):
            raise RadiofixError(f'{source} is a bare list; write it as {{"rules": [...]}}')
        try:
            return cls.model_validate_json(data.decode("utf-8-sig"))
        except ValidationError as error:
            raise RadiofixError(f"{source}: {first_fault(error)}") from error
        except UnicodeDecodeError:
            raise RadiofixError(f"{source} is not UTF-8; save it again as that") from None

    def text(self) -> str:
        """The file's content."""
        return self.model_dump_json(indent=1, exclude_none=True) + "\n"


def charge(percent: float | None, volts: float | None, between: str = ", ") -> str:
    """As `12%, 2.41 V`, or whichever of them is known."""
    parts = (percent, "%"), (volts, " V")
    return between.join(f"{value:g}{unit}" for value, unit in parts if value is not None)


def duration(seconds: float) -> str:
    """In the largest unit that it has a whole number of, or else in minutes."""
    for unit, size in (("day", 86_400), ("hour", 3_600)):
        if seconds and not seconds % size:
            return f"{seconds // size:.0f} {unit}{'s' * (seconds != size)}"
    return f"{seconds / 60:g} min"
