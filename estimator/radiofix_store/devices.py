"""What an operator has said about devices: which to track by receivers, and their priors."""

from collections.abc import Mapping

from radiofix_schemas.names import check_name, transmitter_id
from radiofix_schemas.prior import Prior
from radiofix_store.backend import Shelf

ENROLLED, PRIORS = "enrolled", "priors"


class Enrolment:
    """The addresses that receivers may track, each under a name. Several can share a name."""

    def __init__(self, shelf: Shelf) -> None:
        self._shelf = shelf

    def add(self, names: Mapping[str, str]) -> None:
        """Enrol addresses, given as a map from address to device name."""
        self._shelf.write(
            {
                (ENROLLED, transmitter_id(address)): check_name(name, "device").encode()
                for address, name in names.items()
            }
        )

    def names(self) -> dict[str, str]:
        """Device name by address."""
        return {address: name.decode() for address, name in self._shelf.items(ENROLLED)}

    def remove(self, device: str) -> int:
        """Stop tracking a device, and say how many addresses it had."""
        addresses = [address for address, name in self.names().items() if name == device]
        self._shelf.write({(ENROLLED, address): None for address in addresses})
        return len(addresses)


class Priors:
    """Where each device tends to be."""

    def __init__(self, shelf: Shelf) -> None:
        self._shelf = shelf

    def put(self, priors: Mapping[str, Prior | None]) -> None:
        """Set devices' priors, or clear them with None."""
        self._shelf.write(
            {
                (PRIORS, check_name(device, "device")): prior.model_dump_json().encode()
                if prior
                else None
                for device, prior in priors.items()
            }
        )

    def all(self) -> dict[str, Prior]:
        """Prior by device."""
        return {name: Prior.model_validate_json(text) for name, text in self._shelf.items(PRIORS)}
