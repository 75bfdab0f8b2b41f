"""Read access to the state of a site's devices."""

from collections.abc import Iterator

from radiofix_store.backend import DeviceStateTable
from radiofix_store.device_state import DeviceState
from radiofix_store.formats import unpack_device_state


class Tracks:
    """Workers write through `table`, with compare-and-set."""

    def __init__(self, table: DeviceStateTable) -> None:
        self.table = table

    def get(self, device: str) -> DeviceState | None:
        """One device's state."""
        (stored,) = self.table.read([device])
        return unpack_device_state(stored) if stored else None

    def all(self) -> Iterator[tuple[str, DeviceState]]:
        """Every device and its state, in no order."""
        return ((device, unpack_device_state(stored)) for device, stored in self.table.items())
