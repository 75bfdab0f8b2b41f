"""What workers note about the radios of a site. None of it needs to survive a crash."""

import random
from collections.abc import Mapping

import msgpack

from radiofix_schemas.frames import Kind
from radiofix_store.backend import KeyValueStore

RECEIVERS, CLASHES = "receivers", "clashes"
SAMPLE_SIZE = 500


class Health:
    """When each receiver last reported, and a sample of recent scans."""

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

    def note_scan(self, kind: Kind, rssi: Mapping[str, float]) -> None:
        """Put a scan in a random slot of the sample, so that it keeps no device, time or order."""
        slot = str(random.randrange(SAMPLE_SIZE))
        self._kv.write({(f"sample_{kind}", slot): msgpack.packb(rssi)}, durable=False)

    def sample(self, kind: Kind = "scan") -> list[dict[str, float]]:
        """Recent scans, for comparing the transmitters of today with those of the survey."""
        return [msgpack.unpackb(rssi) for _, rssi in self._kv.items(f"sample_{kind}")]

    def clear_sample(self, kind: Kind) -> None:
        """Empty the sample."""
        cells = {(f"sample_{kind}", str(slot)): None for slot in range(SAMPLE_SIZE)}
        self._kv.write(cells, durable=False)

    def _note(self, table: str, times: Mapping[str, float | None]) -> None:
        cells = {(table, n): None if t is None else repr(t).encode() for n, t in times.items()}
        self._kv.write(cells, durable=False)
