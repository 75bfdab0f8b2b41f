"""What workers note about the radios of a site. None of it needs to survive a crash."""

from collections.abc import Mapping

from radiofix_store.backend import KeyValueStore

RECEIVERS, CLASHES = "receivers", "clashes"


class Health:
    """When each receiver last reported, and which names two agents share."""

    def __init__(self, kv: KeyValueStore) -> None:
        self._kv = kv

    def note_receivers(self, reported: Mapping[str, float | None]) -> None:
        """Note when receivers reported, in Unix seconds, or forget them with None."""
        self._note(RECEIVERS, reported)

    def receivers(self) -> dict[str, float]:
        """When each receiver last reported."""
        return {name: float(time) for name, time in self._kv.items(RECEIVERS)}

    def note_clashes(self, devices: Mapping[str, float | None]) -> None:
        """Note when two agents used these names, in Unix seconds, or forget that with None."""
        self._note(CLASHES, devices)

    def clashes(self) -> dict[str, float]:
        """When each name was last used by two agents at once."""
        return {name: float(time) for name, time in self._kv.items(CLASHES)}

    def _note(self, table: str, times: Mapping[str, float | None]) -> None:
        cells = {(table, n): None if t is None else repr(t).encode() for n, t in times.items()}
        self._kv.write(cells, durable=False)
