"""What a user says about a file that cannot be understood unaided."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Literal, get_args

from radiofix_estimator.core.projection import Projection
from radiofix_schemas.errors import RadiofixError

RssiUnit = Literal["dbm", "unsigned", "percent"]
DecimalMark = Literal["point", "comma"]
TimeFormat = Literal["day-first", "month-first", "seconds", "days"]


@dataclass(frozen=True)
class Hints:
    """The options of the readers."""

    columns: Mapping[str, str] = field(default_factory=dict)  # a column's name by its role
    ignore: Collection[str] = ()
    not_heard: float | Collection[float] = ()
    sheet: str | None = None
    header: bool = True  # without one, the columns are named 1, 2 and so on
    rssi: RssiUnit = "dbm"
    decimal: DecimalMark | None = None
    time_format: TimeFormat | None = None
    strict: bool = True  # False where these were written for another file, and may not apply
    # Shared by all the files that are read with these hints.
    projection: Projection = field(default_factory=Projection, compare=False)

    def __post_init__(self) -> None:
        for name, kind in ("rssi", RssiUnit), ("decimal", DecimalMark), ("time_format", TimeFormat):
            if (value := getattr(self, name)) not in {None, *get_args(kind)}:
                raise RadiofixError(f"{name} is one of {', '.join(get_args(kind))}, not {value!r}")

    @property
    def markers(self) -> list[float]:
        """The numbers that are said to stand for not heard."""
        given = self.not_heard
        return [*given] if isinstance(given, Collection) else [] if given is None else [given]
