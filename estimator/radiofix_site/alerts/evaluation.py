"""A site's rules at work: from the log's events and from timers to alerts and webhooks' posts.

Who is in which zone is kept in memory, and follows the events. All devices' states are read only
at the start, after a change of rules or devices, and now and then in case events were lost.
"""

import zlib
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

from radiofix_schemas.messages import BACKDATED, FROM_BACKLOG, Event
from radiofix_schemas.rules import Rule
from radiofix_site.alerts.timers import Timers
from radiofix_site.alerts.watch import BATTERY_SECONDS, Rulebook, Watch
from radiofix_site.alerts.webhooks import queued
from radiofix_site.devices.groups import current_facts, known_devices
from radiofix_store import DeviceState, Store
from radiofix_store.backends.base import ALERTS, Entry
from radiofix_store.history import naming
from radiofix_store.history.records import events_in
from radiofix_store.tables import alerts, devices, register, settings
from radiofix_store.tables.alerts import SILENCE, Changes, Held, Round
from radiofix_store.tables.devices import Membership

ENTRIES_AT_ONCE = 10_000
RELOAD_SECONDS = 1_800.0  # under the hour for which a silent device's state is sure to be kept
QUIET_SECONDS = 60.0  # the shortest silence that a rule can ask for

LATE = FROM_BACKLOG, BACKDATED

Update = list[Event]  # of one device: those of one scan, or the pairs that a backlog has shown
Occupancy = dict[tuple[str, str | None, str], float]  # by device, floor and zone: since when


class Now(NamedTuple):
    """Times on the site's clock."""

    time: float
    wall_offset: float = 0.0  # Unix time minus that
    resumed: float = 0.0  # when the workers' last outage ended
    reconnected: float = 0.0  # when the last silence of all devices that scan ended


class Evaluator:
    """Each round is stored by compare-and-set. After any other's round, it starts afresh."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._round: bytes | None = None  # its own last, while its memory is sure to match that
        self._revisions: dict[str, bytes] = {}
        self._reload_at = self._minute = 0.0

    def run(self, now: Now) -> bool:
        """Do a round. Say whether more of the log waits."""
        before, revisions = self._store.alerts.last_round(), self._store.revisions()
        with self._store.names.pinned():
            return self._run(now, before, revisions)

    def _run(self, now: Now, before: bytes, revisions: dict[str, bytes]) -> bool:
        store = self._store
        changed = {table for table, _ in revisions.items() - self._revisions.items()}
        afresh = before != self._round or now.time >= self._reload_at
        afresh |= bool(changed & {alerts.RULES, devices.FACTS, devices.ENROLLED, register.TABLE})
        self._round, self._revisions = None, revisions
        if afresh:
            entries, updates = self._load(before, now)
        else:
            self._book.now, self._book.wall_offset = now[:2]
            self._book.outage_end = max(now[2:])
            if settings.TABLE in changed:
                self._book.time_zone = store.site_settings.get().zone_info
            entries = store.log.read(ALERTS, ENTRIES_AT_ONCE)
            self._follow(updates := self._updates(entries))
        # An event that is yet to be read may end what a timer is about to fire for.
        behind = not afresh and len(entries) >= ENTRIES_AT_ONCE
        times = (update[0].t - now.wall_offset for update in updates)
        self._run_timers(min(times, default=-1.0) if behind else now.time)
        self._check_silences(self._silence_timers.take(now.time), now)
        self._check_batteries(self._battery_timers.take(now.time))
        changes, self._book.changes = self._book.changes, Changes()
        if afresh or updates or changes != Changes():
            events = [e for update in updates for e in update if e.reason not in LATE]
            posts = queued(store, changes.alerts, events)
            after = store.alerts.commit(before, sorted(self._taken), changes, posts)
        else:
            after = before
        if after:
            store.log.advance(entries, ALERTS)
        self._round = after
        return behind

    def _load(self, before: bytes, now: Now) -> tuple[list[Entry], list[Update]]:
        """Rules that were followed before see the unread events; new ones start from now."""
        store, rules = self._store, self._store.rules.all()
        book = Rulebook(
            store.site_settings.get().zone_info,
            Membership(current_facts(store)),
            *now[:2],
            max(now[2:]),
        )
        self._book, self._reload_at = book, now.time + RELOAD_SECONDS
        self._taken = set(Round.model_validate_json(before).taken if before else ())
        self._listed = {device.name for device in known_devices(store)} if rules else set()
        states = dict(store.tracks.all()) if rules else {}  # before the log, which has their past
        updates = self._updates(entries := store.log.unread(ALERTS))
        earlier, present = map(_by_zone, _occupancy(states, updates, now.wall_offset))
        held: dict[str, dict[str, Held]] = defaultdict(dict)
        for (name, subject), one in store.alerts.held().items():
            held[name][subject] = one
        self._silences, self._silence_timers = held[SILENCE], Timers[str]()
        self._watches: dict[str, Watch] = {}
        self._of_batteries: list[Watch] = []
        self._battery_timers = Timers[str]()
        self._by_zone: dict[str, list[Watch]] = defaultdict(list)
        current = {rule.name: rule for rule in rules}
        for rule in store.alerts.followed():
            if (edited := current.get(rule.name)) and edited.continues(rule):
                self._watch(edited, held[rule.name]).resume(_occupants(edited, earlier))
                if edited != rule:
                    book.changes.followed[rule.name] = edited
            else:
                cause = f"the rule was {'changed' if rule.name in current else 'removed'}"
                Watch(rule, book, held[rule.name]).end(cause)
                book.changes.followed[rule.name] = None
        self._follow(updates)
        known = {*states, *self._listed, *(update[0].device for update in updates)}
        for rule in rules:
            if rule.name not in self._watches:
                self._watch(rule, {})
                book.changes.followed[rule.name] = rule
            self._watches[rule.name].settle(_occupants(rule, present), known)
        self._check_silences({*known, *self._silences}, now, states)
        self._check_batteries(known, states)
        return entries, updates

    def _watch(self, rule: Rule, held: dict[str, Held]) -> Watch:
        self._watches[rule.name] = watch = Watch(rule, self._book, held)
        if rule.when == "battery":
            self._of_batteries.append(watch)
        else:
            self._by_zone[(rule.zone or "").casefold()].append(watch)  # `silent` has no zone
        return watch

    def _updates(self, entries: Sequence[Entry]) -> list[Update]:
        """Events come again if a worker dies between storing its round and moving its cursor."""
        read = [Event.model_validate_json(one) for e in entries for one in events_in(e.packed)]
        names = self._store.names.get()
        new = [naming.event(e, names) for e in read if e.id not in self._taken]
        self._taken = {e.id for e in read}
        return [[*own] for _, own in groupby(new, _update_of)]

    def _follow(self, updates: Iterable[Update]) -> None:
        """In order of time, but each device's in their own, since workers' clocks may differ."""
        latest: dict[str, float] = defaultdict(float)
        timed = []
        for update in updates:
            latest[update[0].device] = t = max(latest[update[0].device], *(e.t for e in update))
            t -= self._book.wall_offset
            stepped = t > self._book.now + QUIET_SECONDS  # the wall clock has been set back since
            timed.append((self._book.now if stepped else t, update))
        for t, update in sorted(timed, key=itemgetter(0)):
            for zone in dict.fromkeys(event.zone.casefold() for event in update if event.zone):
                for watch in self._by_zone.get(zone, ()):
                    if update[0].reason in LATE:
                        watch.take_late(update)
                    else:
                        watch.take(update, t)
            if any(event.type in ("present", "away") for event in update):
                self._silence_timers.set(update[0].device, self._book.now)
                self._battery_timers.set(update[0].device, self._book.now)
            facts = self._book.membership.facts.get(update[0].device)
            if facts and facts.removed and any(event.type == "present" for event in update):
                self._reload_at = 0.0  # a device that was stopped has begun to scan

    def _run_timers(self, until: float) -> None:
        if (minute := (self._book.now + self._book.wall_offset) // 60) != self._minute:
            self._minute = minute
            for watch in self._watches.values():
                watch.check_hours()
        due = [(self._watches[rule], subject) for rule, subject in self._book.timers.take(until)]
        needed = {device for watch, subject in due for device in watch.concerned(subject)}
        states = dict(self._store.tracks.some([*needed]))
        for watch, subject in due:
            watch.check(subject, states)

    def _check_batteries(
        self, names: Collection[str], states: Mapping[str, DeviceState] | None = None
    ) -> None:
        """Each device has its own second of the minute, so that no round reads them all."""
        watches = {
            n: own for n in names if (own := [w for w in self._of_batteries if w.concerns(n)])
        }
        if watches and states is None:
            states = dict(self._store.tracks.some([*watches]))
        now = self._book.now
        for name, own in watches.items():
            if (state := (states or {}).get(name)) and state.battery:
                for watch in own:
                    watch.check_battery(name, *state.charge())
            if state or name in self._listed:
                phase = (now + zlib.crc32(name.encode()) / 1_000) % BATTERY_SECONDS
                self._battery_timers.set(name, now + BATTERY_SECONDS - phase)

    def _check_silences(
        self, names: Collection[str], now: Now, states: Mapping[str, DeviceState] | None = None
    ) -> None:
        """When a silent device was last heard is stored, since a rule may outlast its state."""
        watches = {name: [w for w in self._by_zone[""] if w.concerns(name)] for name in names}
        if states is None:
            states = dict(self._store.tracks.some([name for name in names if watches[name]]))
        for name, own in watches.items():
            state, before, silence = states.get(name), self._silences.pop(name, None), None
            if own and (state or name in self._listed):
                heard = (
                    state.ordering.last_received_at if state else (before or Held(now.time)).since
                )
                resumed = max(
                    now.resumed, now.reconnected * bool(state and not state.presence.is_tag)
                )
                self._silence_timers.set(
                    name, min(w.check_silence(name, heard, resumed) for w in own)
                )
                if (
                    not state
                    or state.presence.status == "away"
                    or now.time - heard >= QUIET_SECONDS
                ):
                    self._silences[name] = silence = Held(heard)
            if silence != before:
                self._book.changes.held[SILENCE, name] = silence


def _update_of(event: Event) -> object:
    return event.device, event.reason in LATE or event.rev


def _occupancy(
    states: Mapping[str, DeviceState], updates: Sequence[Update], wall_offset: float
) -> tuple[Occupancy, Occupancy]:
    """Before some updates and after them, from states that may have had any number of them."""
    stored = {(d, *z[:2]): z[2] for d, state in states.items() for z in state.presence.zones}
    events = [e for update in updates for e in update if e.zone and e.reason not in LATE]
    earlier, present = dict(stored), dict(stored)
    for occupancy, inside, ordered in (
        (earlier, "left", events[::-1]),
        (present, "entered", events),
    ):
        for event in ordered:
            key = event.device, event.floor, event.zone or ""
            if event.type == inside:
                occupancy[key] = event.t - wall_offset - (event.dwell or 0.0)
            else:
                occupancy.pop(key, None)
    return earlier, present


def _by_zone(occupancy: Occupancy) -> Mapping[str, Occupancy]:
    by_zone: dict[str, Occupancy] = defaultdict(dict)
    for key, since in occupancy.items():
        by_zone[key[2].casefold()][key] = since
    return by_zone


def _occupants(rule: Rule, by_zone: Mapping[str, Occupancy]) -> dict[str, float]:
    here = by_zone.get((rule.zone or "").casefold(), {})
    return {device: since for (device, *zone), since in here.items() if rule.watches(*zone)}
