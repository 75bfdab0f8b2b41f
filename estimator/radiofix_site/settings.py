"""Showing and changing a site's settings."""

from collections.abc import Mapping
from typing import NamedTuple
from urllib.parse import urlsplit

from radiofix_store import Store
from radiofix_store.tables.settings import NAMES, PER_DEVICE, SettingError, SiteSettings, parse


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


def change_settings(store: Store, values: Mapping[str, object], device: str | None = None) -> None:
    """Set all of these or none. A history database must be in reach."""
    parsed = checked(values)
    if isinstance(url := parsed.get("history"), str):
        with store.history.archive_at(url).transaction():  # it makes the tables
            pass
    if "history-days" in parsed and parsed["history-days"] is None:
        # Unset, it would be taken for lost, and brought back from the archive's notes.
        parsed["history-days"] = SiteSettings().history_days
    store.site_settings.change(parsed, device)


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
    if isinstance(value, str) and value.startswith("postgres"):
        parts = urlsplit(value)
        return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"
    return "" if value is None else str(value)
