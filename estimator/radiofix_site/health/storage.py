"""Checks on the store and its history, and on what the workers have noted there."""

from collections.abc import Iterator
from datetime import UTC, datetime

from radiofix_site.alerts.webhooks import webhook_reports
from radiofix_site.health.findings import Finding, listed
from radiofix_site.settings import left_database
from radiofix_store import HistoryError, Store
from radiofix_store.backends.base import ALERTS, HISTORY
from radiofix_store.history.records import HOUR
from radiofix_store.tables.settings import shown_url

_RECENT_SECONDS = 900.0  # for which a failure of a service is told
_LONG_LAG = 100_000  # entries of the log; ten rounds of the rules
_LOST = Finding(
    "scans_dropped",
    "workers have lately lost scans to trouble with the store or the broker",
    "see their logs",
)
_DROPS = {
    "too_many_devices": Finding(
        "device_limit",
        "the site has its limit of devices, so new ones are not located",
        "raise the setting max-devices, or `radiofix forget` devices that are gone",
    ),
    "bad_frame": Finding(
        "bad_frames",
        "some messages cannot be read, so whatever sends them is not located",
        "the workers' logs name the sender and the mistake",
    ),
    "rate": Finding(
        "scans_dropped",
        "a device sends faster than any radio scans, so some of its scans are dropped",
        "the workers' logs name it; slow it down",
    ),
    "overload": Finding(
        "scans_dropped",
        "the workers have lately been too busy to answer every scan",
        "add workers, or have devices scan less often",
    ),
    "error": Finding(
        "worker_error",
        "a worker has lately lost scans to a fault in radiofix",
        "report the traceback in its log",
    ),
    **dict.fromkeys(("store", "broker", "conflict"), _LOST),
}


def check_store(store: Store, now: float) -> Iterator[Finding]:
    """Its durability, its history, the workers' services and drops, and webhooks."""
    for risk in store.database.risks():
        cause, _, fix = risk.partition(": ")
        yield Finding("store_at_risk", cause, fix)
    yield from _of_history(store, now)
    yield from _of_workers(store, now)
    yield from _of_webhooks(store)


def _of_workers(store: Store, now: float) -> Iterator[Finding]:
    for text, when in store.health.failures().values():
        if abs(ago := now - when) < _RECENT_SECONDS:
            cause = f"{max(1, round(ago / 60))} min ago, {text.removesuffix(': see its log')}"
            yield Finding("service_failed", cause, "see the workers' logs")
    yield from sorted({_DROPS[why] for why in store.health.drops(now) if why in _DROPS})
    if (lag := store.log.lag(ALERTS)) > _LONG_LAG:
        cause = f"the rules are {lag:,} updates behind, so alerts come late"
        yield Finding("alerts_behind", cause, "see the workers' logs, and add a worker")
    if names := [*map(store.names.get().devices.name, store.health.clashes())]:
        yield Finding(
            "shared_name",
            f"two agents or more use the name {listed(names)}, and only the one that started last"
            " is used",
            "give each its own --device",
        )


def _of_webhooks(store: Store) -> Iterator[Finding]:
    for one in webhook_reports(store):
        if one.disabled:
            cause = f"the webhook {one.name} answered 410 Gone, and is disabled"
            yield Finding("webhook_disabled", cause, "save it again to enable it, or remove it")
        elif one.copied:
            cause = f"the webhook {one.name} was restored from another site, and is off"
            yield Finding(
                "webhook_copied", cause, "turn it on if this site is to post, or remove it"
            )
        elif one.failing:
            cause = f"the webhook {one.name} fails, with {one.waiting:,} waiting: {one.error}"
            yield Finding("webhook_failing", cause, "mend its endpoint, or change its URL")


def _of_history(store: Store, now: float) -> Iterator[Finding]:
    if left := left_database(store):
        cause, _, fix = left.partition(". Run ")
        yield Finding("history_left", cause, f"run {fix}")
    if moving := store.site_settings.databases_left():
        cause = f"older history has yet to move out of {listed([*map(shown_url, moving)])}"
        fix = "keep that database running until a worker has moved it"
        yield Finding("history_moving", cause, fix)
    try:
        notes = store.history.archive().notes()
    except HistoryError as error:
        waiting = store.log.lag(HISTORY)
        fix = f"bring it back; until then, new history waits in the store ({waiting:,} entries)"
        yield Finding("history_down", str(error), fix)
        return
    days = store.site_settings.get().history_days
    kept_since = max(0.0, notes.trimmed_until, now - days * 86_400)
    if notes.thinned_until * HOUR > kept_since:
        parts = []
        if notes.dropped_until * HOUR > kept_since:
            parts.append(f"before {_date(notes.dropped_until, now)} are gone")
        if notes.thinned_until > notes.dropped_until:
            parts.append(f"before {_date(notes.thinned_until, now)} are thinned to one a minute")
        yield Finding(
            "history_thinned",
            f"history is short of space, so its points {', and the rest '.join(parts)}."
            " Stays and events are whole",
            "free some space, raise the setting history-mb, or set a history database",
        )


def _date(hour: int, now: float) -> str:
    return f"{datetime.fromtimestamp(min(hour * HOUR, now), UTC):%Y-%m-%d %H:%M} UTC"
