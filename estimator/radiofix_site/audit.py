"""Writing the audit log with no secrets, reading it, and taking a device's names out of it."""

import io
import logging
import re
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from msgspec.structs import replace

from radiofix_schemas.errors import RadiofixError
from radiofix_schemas.limits import MAX_TIME
from radiofix_schemas.spreadsheet import write_csv
from radiofix_site.devices.known import tracked_devices
from radiofix_store import Store, StoreError
from radiofix_store.names.scope import first_name
from radiofix_store.tables import settings
from radiofix_store.tables.audit import Action, Entry, Outcome

log = logging.getLogger(__name__)

# Only parameters of these names are kept, so a new one that holds a secret is left out by default.
DETAILS = {
    *("name", "names", "device", "old", "new", "to", "replacing", "subject"),
    *("role", "source", "expires", "kind", "group", "groups", "no_groups"),
    *("floor", "area", "room", "zone", "minutes", "by", "events", "stays", "totals"),
    *("file", "output", "survey", "model", "model_id", "import_id", "visit", "alert"),
    *("value", "replace", "abandon", "force"),
    *settings.NAMES,
    *settings.NAMES.values(),
}
FORGOTTEN, WITHHELD = "(forgotten)", "(withheld)"
COLUMNS = "time", "who", "via", "address", "action", "what", "detail", "outcome", "count", "last"
_MOST_VALUES, _LONGEST_VALUE = 20, 200
_ORIGINS = re.compile(r"(https?://[\w.-]+(:\d+)?/?([\s,]+|$))+")
_SECRET = re.compile(r"://|irk:|whsec_|[0-9a-f]{48}", re.IGNORECASE)  # the last is a token


class Actor(NamedTuple):
    """Who did something, how they were known, and from where."""

    who: str
    via: str
    address: str


class Row(NamedTuple):
    """An entry, for a person to read."""

    t: float
    who: str
    via: str
    address: str
    action: Action
    what: str
    detail: str
    outcome: Outcome
    times: int
    last: float


def record(
    store: Store,
    actor: Actor,
    action: Action,
    what: str,
    given: Mapping[str, object] | None = None,
    outcome: Outcome = "done",
) -> None:
    """Enter what was done with the `given` parameters. `since` and `until` are Unix seconds.

    What was refused or has failed keeps none: a secret may have been typed in place of a name.
    """
    given = given if given and action != "erase" and outcome in ("done", "interrupted") else {}
    since, until = (_moment(given.get(name)) for name in ("since", "until"))
    who, via, address = (_shortened(text) for text in actor)
    now = time.time()
    entry = Entry(
        t=now,
        last=now,
        who=who,
        via=via,
        address=address,
        action=action,
        what=what,
        detail=details(given),
        since=since,
        until=until,
        outcome=outcome,
    )
    try:
        store.audit.add(entry)
    except StoreError as error:
        log.warning("the audit log lacks %s by %s: %s", what, who or via, error)


def details(given: Mapping[str, object]) -> dict[str, list[str]]:
    """The parameters that may be kept, as text."""
    lists = {
        name.replace("_", "-"): value if isinstance(value, list | tuple) else [value]
        for name, value in given.items()
        if name in DETAILS and value is not None and value is not False
    }
    kept = {name: _texts(own) for name, own in lists.items() if own}
    return kept | ({"fields": [WITHHELD]} if given.get("field") or given.get("fields") else {})


def rows(store: Store, since: float = 0.0, until: float = MAX_TIME) -> list[Row]:
    """The oldest first."""
    if since > until:
        raise RadiofixError("the period ends before it begins")
    return [
        Row(e.t, e.who, e.via, e.address, e.action, e.what, _said(e), e.outcome, e.count, e.last)
        for e in store.audit.between(since, until, time.time())
    ]


def as_csv(found: Iterable[Row]) -> str:
    """With a header. No cell is a formula."""
    file = io.StringIO()
    write_csv(file, [COLUMNS, *((_iso(row.t), *row[1:-1], _iso(row.last)) for row in found)])
    return file.getvalue()


def names_device(store: Store, device: str) -> bool:
    """Whether an entry is about a device, which may have left no other trace."""
    entries = store.audit.between(0.0, MAX_TIME, 0.0)
    return any(device in _devices_of(entry) for entry in entries)


def forget_names(store: Store, device: str) -> None:
    """Take a device's name and former names out of every entry. Call it while it has them.

    A name that it has passed on to another device goes only from before its renaming.
    """
    devices, others = store.names.get().devices, tracked_devices(store) - {device}
    entry = devices.entry(own := devices.id(device))
    names = {device, first_name(own), *(entry.former + entry.sends if entry else ())} - others

    def without(text: str) -> str:
        if text in others and text not in names:  # as pump-1-b, when pump-1 is forgotten
            return text
        longest_first = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
        return re.sub(rf"(?i)(?<![^\W_])(?:{longest_first})(?![^\W_])", FORGOTTEN, text)

    def change(entry: Entry) -> Entry:
        if entry.what.endswith("rename") and names.intersection([*_devices_of(entry)][1:]):
            names.update(_devices_of(entry))
        return replace(entry, detail={k: [*map(without, v)] for k, v in entry.detail.items()})

    store.audit.rewrite(change)


def _devices_of(entry: Entry) -> Iterator[str]:
    """For a renaming, the old name and then the new."""
    of_device = re.search(r"\b(device|tags|groups|login)\b", entry.what)
    for key in ("name", "names", "new", "to", "device") if of_device else ("device",):
        yield from entry.detail.get(key, ())


def _texts(values: Sequence[object]) -> list[str]:
    others = len(values) - _MOST_VALUES
    return [*map(_text, values[:_MOST_VALUES]), *([f"({others:,} more)"] if others > 0 else [])]


def _text(value: object) -> str:
    if isinstance(value, dict | list):
        return WITHHELD
    text = "yes" if value is True else str(value)
    return WITHHELD if _SECRET.search(text) and not _ORIGINS.fullmatch(text) else _shortened(text)


def _shortened(text: str) -> str:
    """One line, with no half of a surrogate pair, which JSON may hold and UTF-8 cannot."""
    return "".join(one if one.isprintable() else " " for one in text[:_LONGEST_VALUE])


def _moment(value: object) -> float | None:
    try:
        seconds = float(str(value))
    except ValueError:
        return None
    return seconds if 0 < seconds < MAX_TIME else None


def _said(entry: Entry) -> str:
    period = {"since": entry.since, "until": entry.until}
    parts = entry.detail | {name: [_iso(t)] for name, t in period.items() if t is not None}
    return "; ".join(f"{name}: {', '.join(values)}" for name, values in parts.items())


def _iso(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="seconds")
