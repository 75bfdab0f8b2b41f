"""Read access to the state of a site's devices."""

from collections.abc import Iterable, Iterator, Sequence

from radiofix_store.backends.base import DeviceStateTable
from radiofix_store.device_state import DeviceState
from radiofix_store.formats import unpack_device_state
from radiofix_store.names.labels import name_json
from radiofix_store.names.register import Register
from radiofix_store.tables.register import Names


class Tracks:
    """Workers write through `table`, by id and with compare-and-set.

    What is read here has names, in its locations and its presence.
    """

    def __init__(self, table: DeviceStateTable, names: Names) -> None:
        self.table, self._names = table, names

    def get(self, device: str) -> DeviceState | None:
        """One device's state."""
        return dict(self.some([device])).get(device)

    def some(self, devices: Sequence[str]) -> Iterator[tuple[str, DeviceState]]:
        """Those of these devices that have a state, with it."""
        register = self._names.get()
        ids = [*map(register.devices.id, devices)]
        return _named(zip(ids, self.table.read(ids), strict=True), register)

    def all(self) -> Iterator[tuple[str, DeviceState]]:
        """Every device and its state, in no order."""
        return _named(self.table.items(), self._names.get())


def _named(
    stored: Iterable[tuple[str, bytes | None]], register: Register
) -> Iterator[tuple[str, DeviceState]]:
    for device, packed in stored:
        if not packed:
            continue
        state = unpack_device_state(packed)
        state.location = name_json(state.location, register)
        state.last_fix = name_json(state.last_fix, register)
        at = state.presence
        if at.floor or at.room:
            at.floor, at.room = register.name(at.floor, at.room)
        at.zones = [(*register.zone(floor, name), since) for floor, name, since in at.zones]
        yield register.devices.name(device), state
