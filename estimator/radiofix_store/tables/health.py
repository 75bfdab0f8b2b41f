"""What workers note about the radios of a site. None of it needs to survive a crash."""

import json
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from radiofix_store.tables.devices import ENROLLED
from radiofix_store.tables.role import Role

RECEIVERS, CLASHES, PARTS, FORGOTTEN = "receivers", "clashes", "parts", "forgotten"
DELIVERIES, FAILURES, ALIASES = "deliveries", "failures", "aliases"
DROPS_TOLD_SECONDS = 300.0
_DROPPED = "dropped/"  # starts a key of FAILURES that holds only a time


class LastSeen(NamedTuple):
    """When an agent, receiver or bridge was last known to be up, or went down."""

    t: float  # Unix seconds
    online: bool


class Delivery(NamedTuple):
    """A receiver's readings a second, of all devices and of strangers, at its last live frame."""

    t: float = 0.0  # of that frame, in Unix seconds
    recent: float = 0.0
    usual: float = 0.0
    recent_strangers: float = 0.0
    usual_strangers: float = 0.0
    age: float = 0.0  # seconds for which it has been watched
    lull: float = 0.0  # seconds of its longest recent silence that was no fault
    varied: float = 0.0  # when some device's RSSI last changed, in Unix seconds


class Health(Role):
    """When each part last reported, which names two agents share, and what is to be cleared."""

    def note_receivers(
        self, reported: Mapping[str, float | None], deliveries: Mapping[str, Delivery] | None = None
    ) -> None:
        """Note when receivers reported, in Unix seconds, and how much. None forgets one."""
        cells = _cells(RECEIVERS, reported)
        cells |= {
            (DELIVERIES, n): json.dumps(one).encode() for n, one in (deliveries or {}).items()
        }
        cells |= {(DELIVERIES, name): None for name, time in reported.items() if time is None}
        self._kv.write(cells, durable=False)

    def deliveries(self) -> dict[str, Delivery]:
        """By receiver."""
        return {name: Delivery(*json.loads(text)) for name, text in self._kv.items(DELIVERIES)}

    def receivers(self) -> dict[str, float]:
        """When each receiver last reported."""
        return {name: float(time) for name, time in self._kv.items(RECEIVERS)}

    def note_clashes(self, devices: Mapping[str, float | None]) -> None:
        """Note when two agents used these names, in Unix seconds, or forget that with None."""
        self._note(CLASHES, devices)

    def clashes(self) -> dict[str, float]:
        """When each name was last used by two agents at once."""
        return {name: float(time) for name, time in self._kv.items(CLASHES)}

    def note_parts(self, parts: Mapping[tuple[str, str], LastSeen | None]) -> None:
        """Note these by their kind and name, or forget them with None."""
        cells = {
            (PARTS, "/".join(k)): json.dumps(v).encode() if v else None for k, v in parts.items()
        }
        self._kv.write(cells, durable=False)

    def parts(self) -> dict[tuple[str, str], LastSeen]:
        """By kind and name."""
        stored = ((key.partition("/"), json.loads(text)) for key, text in self._kv.items(PARTS))
        return {(kind, name): LastSeen(*seen) for (kind, _, name), seen in stored}

    def note_forgotten(self, devices: Mapping[str, float | None]) -> None:
        """Ask workers to clear these devices' retained messages. None says that it is done."""
        self._note(FORGOTTEN, devices)

    def forgotten(self) -> list[str]:
        """The devices whose retained messages are still to be cleared."""
        return [name for name, _ in self._kv.items(FORGOTTEN)]

    def note_failure(self, service: str, text: str, time: float) -> None:
        """Note what last went wrong with one of the workers' services, and its Unix time."""
        self._kv.write({(FAILURES, service): json.dumps([text, time]).encode()}, durable=False)

    def failures(self) -> dict[str, tuple[str, float]]:
        """By service."""
        stored = self._kv.items(FAILURES)
        return {n: tuple(json.loads(text)) for n, text in stored if not n.startswith(_DROPPED)}

    def note_drops(self, reasons: Iterable[str], time: float) -> None:
        """Note that a worker has dropped frames for these reasons, at a Unix time."""
        self._note(FAILURES, {_DROPPED + reason: time for reason in reasons})

    def drops(self, now: float) -> set[str]:
        """The reasons for which workers have lately dropped frames."""
        return {
            key.removeprefix(_DROPPED)
            for key, time in self._kv.items(FAILURES)
            if key.startswith(_DROPPED) and abs(now - float(time)) < DROPS_TOLD_SECONDS
        }

    def note_aliases(self, aliases: Mapping[str, str | None]) -> None:
        """Note the other id of each enrolled alias, or forget it with None."""
        cells = {(ALIASES, alias): own.encode() if own else None for alias, own in aliases.items()}
        self._kv.write(cells, durable=False)

    def aliases(self) -> dict[str, str]:
        """The other id, by alias."""
        return {alias: own.decode() for alias, own in self._kv.items(ALIASES)}

    def erase(self, device: str) -> None:
        """A device's addresses go first, so its aliases are those that are no longer enrolled."""
        if gone := [alias for alias in self.aliases() if not self._kv.get(ENROLLED, alias)]:
            self.note_aliases(dict.fromkeys(gone))
        self.note_clashes({device: None})
        self.note_parts({("agent", device): None})

    def _note(self, table: str, times: Mapping[str, float | None]) -> None:
        self._kv.write(_cells(table, times), durable=False)


def _cells(table: str, times: Mapping[str, float | None]) -> dict[tuple[str, str], bytes | None]:
    return {(table, n): None if t is None else repr(t).encode() for n, t in times.items()}
