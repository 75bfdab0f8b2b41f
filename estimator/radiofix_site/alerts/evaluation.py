"""One round of a site's rules: from the feed of events to alerts and the webhooks' queues.

Events show every visit, however short or however late they are read. States show what was so
before a rule was made, and how long it has lasted. A round's results are one compare-and-set.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from operator import attrgetter, itemgetter

from radiofix_schemas.messages import Alert, Event
from radiofix_schemas.rules import Rule
from radiofix_site.alerts.watch import Circumstances, Watch
from radiofix_site.alerts.webhooks import queued
from radiofix_site.devices.groups import known_devices
from radiofix_store import DeviceState, Store
from radiofix_store.tables.alerts import Memory, RuleMemory

EVENTS_AT_ONCE = 20_000


def evaluate(store: Store, now: float, wall_offset: float, resumed: float) -> None:
    """Do a round. Times are on the site's clock. It does nothing if another worker got ahead."""
    before, memory = store.alerts.memory()  # first, so that `Alerts.interrupt` reaches the rest
    rules = store.rules.all()
    states = dict(store.tracks.all()) if rules else {}  # before the feed, which then has their past
    entries = store.alerts.feed.oldest(EVENTS_AT_ONCE)
    fed, taken = [Event.model_validate_json(entry.packed) for entry in entries], set(memory.taken)
    events = [event for event in fed if event.id not in taken]
    memory.taken = [event.id for event in fed]
    time_zone, membership = store.site_settings.get().zone_info, store.device_facts.membership()
    circumstances = Circumstances(now, wall_offset, resumed, time_zone, membership)

    alerts = _end_outdated(memory, rules, circumstances)
    _follow(
        [Watch(own, circumstances) for own in memory.rules.values()], events, wall_offset, alerts
    )
    if len(entries) < EVENTS_AT_ONCE:  # else the states are ahead of the events
        listed = {device.name for device in known_devices(store)} if rules else set()
        outdated = {e.device for e in events if e.rev > states.get(e.device, DeviceState()).rev}
        by_zone = _by_zone(states)
        for rule in rules:
            watch = Watch(memory.rules.setdefault(rule.name, RuleMemory(rule=rule)), circumstances)
            here = by_zone.get((rule.zone or "").casefold(), ())
            occupants = {d: since for d, floor, since in here if rule.watches(floor, rule.zone)}
            watch.check(states, occupants, listed, outdated)
            alerts += watch.alerts
    if store.alerts.commit(before, memory, alerts, queued(store, alerts, events)) and entries:
        store.alerts.feed.remove(entries)


def _end_outdated(memory: Memory, rules: Sequence[Rule], site: Circumstances) -> list[Alert]:
    """Forget the rules that have changed or gone, and clear their alerts."""
    current, alerts = {rule.name: rule for rule in rules}, []
    for name, own in list(memory.rules.items()):
        if current.get(name) != own.rule:
            watch = Watch(memory.rules.pop(name), site)
            watch.end(f"the rule was {'changed' if name in current else 'removed'}")
            alerts += watch.alerts
    return alerts


def _follow(
    watches: Sequence[Watch], events: Sequence[Event], wall_offset: float, alerts: list[Alert]
) -> None:
    by_zone = defaultdict(list)
    for watch in watches:
        by_zone[(watch.rule.zone or "").casefold()].append(watch)
    for t, update in sorted(_updates(events), key=itemgetter(0)):
        for zone in dict.fromkeys(event.zone.casefold() for event in update if event.zone):
            for watch in by_zone.get(zone, ()):
                watch.take(update, t - wall_offset)
    alerts += (alert for watch in watches for alert in watch.alerts)


def _updates(events: Sequence[Event]) -> Iterator[tuple[float, list[Event]]]:
    """The events of each update, at times that keep a device's order if workers' clocks differ."""
    latest: dict[str, float] = defaultdict(float)
    key = attrgetter("device", "rev")
    for (device, _), same in groupby(sorted(events, key=key), key):
        update = list(same)
        latest[device] = max(latest[device], update[0].t)
        yield latest[device], update


def _by_zone(
    states: Mapping[str, DeviceState],
) -> Mapping[str, list[tuple[str, str | None, float]]]:
    """By a zone's name: each device in it, the floor, and since when."""
    by_zone = defaultdict(list)
    for device, state in states.items():
        for floor, zone, since in state.presence.zones:
            by_zone[zone.casefold()].append((device, floor, since))
    return by_zone
