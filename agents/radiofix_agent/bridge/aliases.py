"""The ids under which ESPresense's nodes may report one device. No I/O, and no lock.

A node reports a device by its alias while it has one, and else by its own id. Aliases are retained
messages, so they come and go with a broker's memory, and a device may be enrolled by either.
"""

from collections import defaultdict

from radiofix_schemas.aliases import alias_digest

MAX_ALIASES = 2_000
KEY_HASH = "irk-hash:"


class Aliases:
    """One that is withdrawn is remembered, until it is given to another device."""

    def __init__(self) -> None:
        self._live: dict[str, str] = {}  # by a device's own id
        self._owners: dict[str, str] = {}  # by alias, live or not: who had it last
        self._others: dict[str, list[str]] | None = None

    def note(self, own: str, alias: str | None) -> None:
        """A device has been given an alias, or has lost it."""
        self._live.pop(own, None)
        if alias and alias != own and max(len(self._live), len(self._owners)) < MAX_ALIASES:
            self._live[own], self._owners[alias] = alias, own
        self._others = None

    def others(self, reported: str) -> list[str]:
        """The other ids of the device that is reported under this one."""
        if self._others is None:
            self._others = self._link()
        return self._others.get(reported, [])

    def digests(self) -> dict[str, str]:
        """For the bridge's status: the hash of each phone's key, by the digest of its alias."""
        phones = ((own, alias) for own, alias in self._live.items() if own.startswith(KEY_HASH))
        return {alias_digest(alias): own for own, alias in phones if own in self.others(alias)}

    def _link(self) -> dict[str, list[str]]:
        holders, ids = defaultdict[str, list[str]](list), defaultdict[str, list[str]](list)
        for own, alias in self._live.items():
            holders[alias].append(own)
        for alias, last in self._owners.items():
            for own in holders.get(alias, [last]):
                ids[own].append(alias)
        # An alias that two devices share tells neither apart, so it stands for itself alone.
        return ids | {
            alias: [own, *(other for other in ids[own] if other != alias)]
            for alias, (own, *more) in holders.items()
            if not more
        }
