"""A site's settings, which all of its workers follow."""

import json
import logging
import re
from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo, available_timezones

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    HttpUrl,
    ValidationError,
    WrapValidator,
)

from radiofix_schemas.errors import RadiofixError, plainly, unknown
from radiofix_schemas.limits import MAX_LEVEL, MIN_LEVEL
from radiofix_schemas.names import check_name
from radiofix_store.tables.register import NamedRole

log = logging.getLogger(__name__)

TABLE = "site_settings"  # by name, as JSON; a device's own is `NAME/ID`
FORMER_HISTORY = "history-before"  # names a database that a restored site has not been given again
DATABASES_LEFT = "history-moving"  # the URLs of those that history has yet to move out of
PRIVATE = ("history", DATABASES_LEFT)  # their addresses and passwords are this installation's
PER_DEVICE = "away-seconds"
MAX_ORIGINS = 50


class SettingError(RadiofixError):
    """A value that a setting cannot have."""


def _history_url(url: str) -> str:
    if (file := url.removeprefix("sqlite:///")) not in (url, ""):
        return f"sqlite:///{Path(file).expanduser().absolute()}"  # the same from any folder
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("postgresql", "postgres") and "://" in url and parts.port != 0
    except ValueError:
        valid = False
    if not valid:
        raise ValueError("give postgresql://[USER[:PASSWORD]@]HOST[:PORT]/NAME or sqlite:///FILE")
    return url


def shown_url(url: str) -> str:
    """A history database's URL without its login."""
    if not url.startswith("postgres"):
        return url
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"


def _time_zone(name: str) -> str:
    if found := _time_zones().get(name.strip().lower().replace(" ", "_")):
        return found
    raise ValueError("give a zone's name, such as Europe/Berlin or America/Chicago")


@cache
def _time_zones() -> dict[str, str]:
    return {name.lower(): name for name in available_timezones() - {"localtime"}}


def _origins(text: str) -> str:
    """As browsers spell them in an Origin header, with spaces between."""
    origins = dict.fromkeys(map(_origin, text.replace(",", " ").split()))
    if not 0 < len(origins) <= MAX_ORIGINS:
        raise ValueError(f"give 1 to {MAX_ORIGINS} origins, such as https://app.example.org")
    return " ".join(origins)


def _origin(text: str) -> str:
    try:
        origin = str(HttpUrl(text)).removesuffix("/")
    except ValidationError:
        origin = ""
    if not re.fullmatch(r"https?://[a-z0-9_.-]+(:[0-9]+)?", origin):
        raise ValueError("give each as https://NAME or http://NAME:PORT, with no path and no *")
    return origin


def _on_off_or_report(value: object, checked: Callable[[object], object]) -> object:
    try:
        return checked(value.lower() if isinstance(value, str) else value)
    except ValidationError:
        raise ValueError("give on, report or off") from None


class SiteSettings(BaseModel):
    """Stored, shown and set under these names with hyphens."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    history_days: float = Field(
        default=7.0, ge=0, le=36_500, description="Days for which history is kept; 0 keeps none"
    )
    history_mb: float | None = Field(
        default=None,
        ge=0,
        description="Above this the oldest points are thinned. Unset: 256 on Redis, else the disk",
    )
    history: Annotated[str, AfterValidator(_history_url)] | None = Field(
        default=None, description="The history database. Unset: the store keeps history"
    )
    away_seconds: float | None = Field(
        default=None,
        ge=1,
        le=7 * 86_400,
        description="Silence after which a device is away. Unset: by its own rate",
    )
    faint_dbm: float = Field(
        default=-90.0,
        ge=MIN_LEVEL,
        le=MAX_LEVEL,
        description="A tag is outside if just one or two receivers hear it, at this RSSI or below",
    )
    tracker: str = Field(default="bayes", description="bayes, mean or average:window=SCANS")
    max_age: float = Field(
        default=1.5, ge=0.01, description="Seconds that a live scan may wait for a worker"
    )
    max_devices: int = Field(default=100_000, ge=1, description="The most devices that are tracked")
    relearn: Annotated[bool | Literal["report"], WrapValidator(_on_off_or_report)] = Field(
        default=True, description="Repair the model as transmitters change: on, report or off"
    )
    home_assistant: bool = Field(
        default=False, description="Announce devices and zones to Home Assistant"
    )
    time_zone: Annotated[str, AfterValidator(_time_zone)] | None = Field(
        default=None, description="Of reports and rules' hours, such as Europe/Berlin. Unset: UTC"
    )
    web_origins: Annotated[str, AfterValidator(_origins)] | None = Field(
        default=None, description="Web origins that may call the API or frame the map. Unset: none"
    )
    audit_days: float = Field(
        default=365.0, ge=1, le=36_500, description="Days for which the audit log is kept"
    )

    @property
    def zone_info(self) -> ZoneInfo:
        """The site's time zone."""
        return ZoneInfo(self.time_zone or "UTC")


NAMES = {field.replace("_", "-"): field for field in SiteSettings.model_fields}


def parse(name: str, value: object) -> Any:  # noqa: ANN401
    """A setting's value, from text or as it is. None stays None."""
    if name not in NAMES:
        raise unknown("setting", name, NAMES, hint="`radiofix settings` lists them")
    if value is None:
        return None
    try:
        return getattr(SiteSettings.model_validate({NAMES[name]: value}), NAMES[name])
    except ValidationError as error:  # the value is not quoted: it may hold a password
        raise SettingError(f"{name}: {plainly(error.errors()[0])}") from None


class Settings(NamedRole):
    """Only what has been set is stored, so a start that says nothing changes nothing."""

    def stored(self) -> dict[str, Any]:
        """What has been set, by its key in the table."""
        return {key: json.loads(value) for key, value in self._kv.items(TABLE)}

    def get(self) -> SiteSettings:
        """The site's settings. `model_fields_set` says which have been set."""
        stored = self.stored()
        return SiteSettings(**{field: stored[n] for n, field in NAMES.items() if n in stored})

    def away_seconds(self) -> dict[str, float]:
        """The time-outs of the devices that have their own."""
        parts = ((key.partition("/")[2], value) for key, value in self.stored().items())
        name = self._names.get().devices.name
        return {name(device): seconds for device, seconds in parts if device}

    def change(self, values: Mapping[str, object], device: str | None = None) -> None:
        """Set all of these or none, for the site or for one device. None unsets."""
        if device is not None and values.keys() - {PER_DEVICE}:
            raise SettingError(f"only {PER_DEVICE} can be set for a device")
        device_id = self._names.get().devices.id
        suffix = "" if device is None else f"/{device_id(check_name(device, 'device'))}"
        stored = self.stored()
        changes = {name + suffix: parse(name, value) for name, value in values.items()}
        if "history" in changes:
            left = dict.fromkeys([*stored.get(DATABASES_LEFT, ()), stored.get("history")])
            new = shown_url(changes["history"] or "")
            changes[DATABASES_LEFT] = [url for url in left if url and shown_url(url) != new] or None
            changes[FORMER_HISTORY] = None
        _warn(stored, changes)
        self._kv.write(
            {
                (TABLE, key): None if value is None else json.dumps(value).encode()
                for key, value in changes.items()
                if stored.get(key) != value
            }
        )

    def databases_left(self) -> list[str]:
        """The URLs that the setting `history` has had, until their history has moved."""
        return list(json.loads(self._kv.get(TABLE, DATABASES_LEFT) or "[]"))

    def drop_database_left(self, url: str) -> None:
        """Look for history there no more."""
        cell = TABLE, DATABASES_LEFT
        while url in (left := json.loads((stored := self._kv.get(*cell)) or "[]")):
            rest = [other for other in left if other != url]
            after = json.dumps(rest).encode() if rest else None
            self._kv.write({cell: after}, expect=(cell, stored))

    def fill_in(self, values: Mapping[str, object]) -> bool:
        """Store those keys that are not set. Say whether there were any."""
        cells = {(TABLE, key): json.dumps(value).encode() for key, value in values.items()}
        return sum(self._kv.write({c: v}, expect=(c, None)) for c, v in cells.items()) > 0

    def erase(self, device: str) -> None:
        self.change({PER_DEVICE: None}, device)


def _warn(stored: Mapping[str, Any], changes: Mapping[str, Any]) -> None:
    before, days = (
        stored.get("history-days", SiteSettings().history_days),
        changes.get("history-days"),
    )
    if days is not None and days < before:
        log.warning("history-days falls from %g to %g, so older history is deleted", before, days)
