"""What a site's store shows to be amiss, for `doctor` and the dashboard's Health."""

import time
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import NamedTuple

from radiofix_site.alerts.webhooks import webhook_reports
from radiofix_store import HistoryError, Store
from radiofix_store.backends.base import HISTORY
from radiofix_store.history.records import HOUR
from radiofix_store.tables.settings import FORMER_HISTORY

_MOST_NAMES = 5
_RECENT_SECONDS = 900.0  # for which a failure of a service is told


class Concern(NamedTuple):
    """A fault gives wrong results or puts data at risk. Either kind names what to do."""

    fault: bool
    text: str


def concerns(store: Store) -> Iterator[Concern]:
    """About history, the workers' services, webhooks, and agents that share a name."""
    yield from _of_history(store)
    for text, when in store.health.failures().values():
        if abs(ago := time.time() - when) < _RECENT_SECONDS:
            yield Concern(fault=True, text=f"{max(1, round(ago / 60))} min ago, {text}")
    for one in webhook_reports(store):
        if one.disabled:
            text = (
                f"the webhook {one.name} answered 410 Gone, and is disabled until it is saved again"
            )
            yield Concern(fault=True, text=text)
        elif one.failing:
            text = f"the webhook {one.name} fails, with {one.waiting:,} waiting: {one.error}"
            yield Concern(fault=True, text=text)
    if left := left_database(store):
        yield Concern(fault=True, text=left)
    if names := sorted(store.health.clashes()):
        listed = ", ".join(names[:_MOST_NAMES]) + (" and others" * (len(names) > _MOST_NAMES))
        yield Concern(
            fault=True,
            text=f"two agents or more use the name {listed}, and only the one that started last is"
            " used: give each its own --device",
        )


def left_database(store: Store) -> str | None:
    """What to say of a history database that a restored site no longer uses."""
    if name := store.site_settings.stored().get(FORMER_HISTORY):
        return (
            f"this site kept its history in {name}, which neither expiry nor `forget` reaches now."
            " Run `radiofix settings history URL`, with `default` for the URL to leave it"
        )
    return None


def _of_history(store: Store) -> Iterator[Concern]:
    try:
        notes = store.history.archive().notes()
    except HistoryError as error:
        waiting = store.log.lag(HISTORY)
        yield Concern(
            fault=True,
            text=f"{error}. Until it is back, new history waits in the store ({waiting:,} entries)",
        )
        return
    kept_since = max(
        0.0, notes.trimmed_until, time.time() - store.site_settings.get().history_days * 86_400
    )
    if notes.thinned_until * HOUR > kept_since:
        parts = []
        if notes.dropped_until * HOUR > kept_since:
            parts.append(f"before {_date(notes.dropped_until)} are gone")
        if notes.thinned_until > notes.dropped_until:
            parts.append(f"before {_date(notes.thinned_until)} are thinned to one a minute")
        what = ", and the rest ".join(parts)
        yield Concern(
            fault=False,
            text=f"history is short of space, so its points {what}. Stays and events are whole."
            " Free some space, raise the setting history-mb, or set a history database",
        )


def _date(hour: int) -> str:
    return f"{datetime.fromtimestamp(min(hour * HOUR, time.time()), UTC):%Y-%m-%d %H:%M} UTC"
