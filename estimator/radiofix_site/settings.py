"""Showing and changing a site's settings."""

from collections.abc import Mapping
from typing import NamedTuple

from radiofix_schemas.errors import RadiofixError
from radiofix_store import HistoryError, Store
from radiofix_store.history.moving import check_reach
from radiofix_store.tables.settings import (
    FORMER_HISTORY,
    NAMES,
    PER_DEVICE,
    SettingError,
    SiteSettings,
    parse,
    shown_url,
)


class Setting(NamedTuple):
    """One setting, for a person to read."""

    name: str
    device: str | None
    value: str  # empty if it has none
    is_set: bool
    meaning: str


def checked(values: Mapping[str, object]) -> dict[str, object]:
    """Settings as they are stored, or an error that names the first wrong one. None unsets."""
    parsed = {name: parse(name, value) for name, value in values.items()}
    if isinstance(tracker := parsed.get("tracker"), str):
        from radiofix_estimator.tracking import make_tracker

        make_tracker(tracker)
    return parsed


def change_settings(
    store: Store, values: Mapping[str, object], device: str | None = None, *, abandon: bool = False
) -> None:
    """Set all of these or none. History moves to a new database, unless told to `abandon` it."""
    parsed = checked(values)
    if "time-zone" in parsed and parsed["time-zone"] is None:
        _keep_time_zone(store)
    if "history" in parsed:
        _check_move(store, parse("history", parsed["history"]), abandon=abandon)
    if "history-days" in parsed and parsed["history-days"] is None:
        # Unset, it would be taken for lost, and brought back from the archive's notes.
        parsed["history-days"] = SiteSettings().history_days
    store.site_settings.change(parsed, device)
    if "history" in parsed:
        for url in store.site_settings.databases_left() if abandon else ():
            store.site_settings.drop_database_left(url)
        try:
            store.history.drain()
        except RadiofixError as error:
            raise HistoryError(
                f"the setting has changed, but history has yet to move: {error}. Workers try again"
            ) from error


def _keep_time_zone(store: Store) -> None:
    if timed := [rule.name for rule in store.rules.all() if rule.hours]:
        raise SettingError(
            f"time-zone cannot be unset, since the hours of the rule {timed[0]!r} are in it."
            " Name another zone, such as UTC, or take the hours out of the rules"
        )


def _check_move(store: Store, url: str | None, *, abandon: bool) -> None:
    """Both databases must be in reach, and the new one must have room."""
    settings, target = store.site_settings.get(), store.history.archive_at(url)
    with target.transaction():  # it makes the tables
        pass
    source = store.history.archive()
    if abandon or source.name == target.name:  # the latter, as when only the password is new
        return
    size = check_reach(source).size()
    room = target.capacity(target.size()) if size and settings.history_mb is None else None
    if room is not None and size > room:
        raise SettingError(
            f"history takes {size / 2**20:,.0f} MB, and {target.name} has room for"
            f" {room / 2**20:,.0f} MB. Make room, or set history-mb"
        )


def expect_history(store: Store, url: str) -> None:
    """Refuse if a site has another history database. A wiped one finds its own again."""
    url, stored = parse("history", url), store.site_settings.get().history
    if stored is None:
        if store.history.archive_at(url).size():
            change_settings(store, {"history": url})
    elif (own := store.history.archive_at(stored).name) != store.history.archive_at(url).name:
        raise SettingError(
            f"the history of site {store.site_name} is in {own}",
            hint="leave out --history, or change it with `radiofix settings history URL`",
        )


def left_database(store: Store) -> str | None:
    """What to say of a history database that a restored site no longer uses."""
    if name := store.site_settings.stored().get(FORMER_HISTORY):
        return (
            f"this site kept its history in {name}, which neither expiry nor `forget` reaches now."
            " Run `radiofix settings history URL`, with `default` for the URL to leave it"
        )
    return None


def list_settings(store: Store) -> list[Setting]:
    """The site's settings, and then those of single devices. No password is shown."""
    settings, fields = store.site_settings.get(), SiteSettings.model_fields
    listed = [
        Setting(
            name,
            None,
            _shown(getattr(settings, field)),
            field in settings.model_fields_set,
            fields[field].description or "",
        )
        for name, field in NAMES.items()
    ]
    for device, seconds in sorted(store.site_settings.away_seconds().items()):
        listed.append(Setting(PER_DEVICE, device, _shown(seconds), is_set=True, meaning=""))
    return listed


def _shown(value: object) -> str:
    if isinstance(value, bool):
        return "on" if value else "off"
    if isinstance(value, float):
        return f"{value:.10g}"
    return "" if value is None else shown_url(str(value))
