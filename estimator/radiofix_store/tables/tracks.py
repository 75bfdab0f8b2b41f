"""Read access to the state of a site's devices."""

from collections.abc import Iterator, Sequence

from radiofix_store.backends.base import DeviceStateTable
from radiofix_store.device_state import DeviceState
from radiofix_store.formats import unpack_device_state


class Tracks:
    """Workers write through `table`, with compare-and-set."""

    def __init__(self, table: DeviceStateTable) -> None:
        self.table = table

    def get(self, device: str) -> DeviceState | None:
        """One device's state."""
        return dict(self.some([device])).get(device)

    def some(self, devices: Sequence[str]) -> Iterator[tuple[str, DeviceState]]:
        """Those of these devices that have a state, with it."""
        found = zip(devices, self.table.read(devices), strict=True)
        return ((device, unpack_device_state(stored)) for device, stored in found if stored)

    def all(self) -> Iterator[tuple[str, DeviceState]]:
        """Every device and its state, in no order."""
        return ((device, unpack_device_state(stored)) for device, stored in self.table.items())
