"""A site as it is seen by someone who is limited to some groups."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from types import SimpleNamespace
from typing import Any, NoReturn, TypeVar, cast

from radiofix_schemas.errors import RadiofixError, unknown
from radiofix_schemas.groups import MAX_GROUPS, group_name
from radiofix_schemas.rules import Rule
from radiofix_store import Store
from radiofix_store.backends.base import DeviceStateTable
from radiofix_store.following import Following
from radiofix_store.history.blocks import Block
from radiofix_store.history.usage import EVERYONE
from radiofix_store.tables import register
from radiofix_store.tables.alerts import Raised
from radiofix_store.tables.devices import FACTS, Facts, Membership
from radiofix_store.tables.tracks import Tracks

T = TypeVar("T")
Groups = tuple[str, ...]
"""Groups and kinds that someone is limited to. With none, there is no limit."""

_WITHOUT_DEVICES = "site_name", "site", "models", "names", "receiver_rooms", "service_time"


class LimitedError(RadiofixError):
    """What was asked for tells of devices outside the asker's groups."""


def limit_to(texts: Iterable[str]) -> Groups:
    """Groups and kinds, sorted. Each text may list several. A blank is refused, not no limit."""
    groups = {group_name(part) for text in texts for part in text.split(",")}
    if len(groups) > MAX_GROUPS:
        raise RadiofixError(f"a limit can name at most {MAX_GROUPS} groups")
    return tuple(sorted(groups))


class Memberships(Following[Membership]):
    """The same object for as long as no group or name has changed."""

    def __init__(self, store: Store) -> None:
        super().__init__(store, (FACTS, register.TABLE), store.device_facts.membership)


class Limit:
    """Decides by the groups that a device is in now, also for its past."""

    def __init__(self, groups: Groups, membership: Membership) -> None:
        self.groups, self.membership = groups, membership

    def shows(self, device: str) -> bool:
        """Whether a device may be seen."""
        return any(group in self.groups for group in self.membership.groups_of(device))

    def shows_rule(self, rule: Rule) -> bool:
        """Whether all that a rule watches may be seen."""
        return self.shows(rule.device) if rule.device else rule.group in self.groups

    def among(self, by_device: Mapping[str, T]) -> dict[str, T]:
        """The part that may be seen."""
        return {device: one for device, one in by_device.items() if self.shows(device)}

    def view(self, store: Store) -> Store:
        """A store to read, in which other devices do not exist, not even for an error to suggest.

        It has only what is listed here, so a use case that reads anything else fails.
        """
        facts, history = self.among(self.membership.facts), store.history
        own = _OwnMembership(facts, self.groups)
        roles = {name: getattr(store, name) for name in _WITHOUT_DEVICES} | {
            "tracks": Tracks(self._states(store), store.names),
            "device_facts": SimpleNamespace(
                all=facts.copy,
                membership=lambda: own,
                fields=lambda: self.among(store.device_facts.fields()),
            ),
            "enrolment": SimpleNamespace(
                names=lambda: {k: v for k, v in store.enrolment.names().items() if self.shows(v)}
            ),
            "history": SimpleNamespace(
                points=self._filtering(history.points),
                stays=self._filtering(history.stays),
                stays_in=self._filtering(history.stays_in),
                events=self._filtering(history.events),
                usage=lambda *asked: self._usage(store, *asked),
                totals=_no_totals,
            ),
            "rules": SimpleNamespace(all=lambda: [*filter(self.shows_rule, store.rules.all())]),
            "alerts": SimpleNamespace(all=lambda: self._alerts(store)),
            "site_settings": SimpleNamespace(get=store.site_settings.get, away_seconds=dict),
            "health": SimpleNamespace(clashes=dict, parts=dict, forgotten=dict),
            "priors": SimpleNamespace(all=dict),
            "surveys": SimpleNamespace(scans=list),
        }
        return cast("Store", SimpleNamespace(**roles))

    def _states(self, store: Store) -> DeviceStateTable:
        table, name = store.tracks.table, store.names.get().devices.name

        def read(ids: Sequence[str]) -> list[bytes | None]:
            pairs = zip(ids, table.read(ids), strict=True)
            return [state if self.shows(name(own)) else None for own, state in pairs]

        def items() -> Iterator[tuple[str, bytes]]:
            return (item for item in table.items() if self.shows(name(item[0])))

        return cast("DeviceStateTable", SimpleNamespace(read=read, items=items))

    def _filtering(self, query: Callable[..., Iterator[Any]]) -> Callable[..., Iterator[Any]]:
        return lambda *args, **named: (r for r in query(*args, **named) if self.shows(r.device))

    def _usage(self, store: Store, group: str, since: float, until: float) -> Iterator[Block]:
        if group not in (EVERYONE, *self.groups):
            raise unknown("group", group, self.groups)
        for own in self.groups if group == EVERYONE else [group]:
            yield from store.history.usage(own, since, until)

    def _alerts(self, store: Store) -> list[Raised]:
        """That of a crowd names no device, so it goes with its rule."""
        rules = {rule.name for rule in store.rules.all() if self.shows_rule(rule)}
        return [
            one
            for one in store.alerts.all()
            if (self.shows(one.fired.device) if one.fired.device else one.fired.rule in rules)
        ]


class _OwnMembership(Membership):
    """The viewer's own groups exist even while they are empty."""

    def __init__(self, facts: Mapping[str, Facts], groups: Groups) -> None:
        super().__init__(facts)
        self._groups = groups

    def names(self) -> list[str]:
        return [*dict.fromkeys([*super().names(), *self._groups])]


def _no_totals(*_: object) -> NoReturn:
    raise LimitedError("totals count every device; ask for the usage of one of your groups")
