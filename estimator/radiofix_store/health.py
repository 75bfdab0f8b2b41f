"""What workers note about the radios of a site. None of it is precious."""

import random
from collections.abc import Mapping

import msgpack

from radiofix_schemas.frames import Kind
from radiofix_store.backend import Shelf

RECEIVERS = "receivers"
SAMPLE_SIZE = 500


class Health:
    """When each receiver last reported, and a sample of recent scans."""

    def __init__(self, shelf: Shelf) -> None:
        self._shelf = shelf

    def note_receivers(self, reported: Mapping[str, float | None]) -> None:
        """Note when receivers reported, in Unix seconds, or forget them with None."""
        cells = {
            (RECEIVERS, name): None if time is None else repr(time).encode()
            for name, time in reported.items()
        }
        self._shelf.write(cells, durable=False)

    def receivers(self) -> dict[str, float]:
        """When each receiver last reported."""
        return {name: float(time) for name, time in self._shelf.items(RECEIVERS)}

    def note_scan(self, kind: Kind, levels: Mapping[str, float]) -> None:
        """Put a scan in a random slot of the sample, so that it keeps no device, time or order."""
        slot = str(random.randrange(SAMPLE_SIZE))
        self._shelf.write({(f"sample_{kind}", slot): msgpack.packb(levels)}, durable=False)

    def sample(self, kind: Kind = "scan") -> list[dict[str, float]]:
        """Recent scans, for comparing the transmitters of today with those of the survey."""
        return [msgpack.unpackb(levels) for _, levels in self._shelf.items(f"sample_{kind}")]

    def clear_sample(self, kind: Kind) -> None:
        """Empty the sample."""
        cells = {(f"sample_{kind}", str(slot)): None for slot in range(SAMPLE_SIZE)}
        self._shelf.write(cells, durable=False)
