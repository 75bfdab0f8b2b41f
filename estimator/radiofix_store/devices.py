"""What an operator has said about devices: which to track by receivers, and their priors."""

from collections.abc import Mapping, Sequence

from radiofix_schemas.errors import RadiofixError
from radiofix_schemas.names import check_name, transmitter_id
from radiofix_schemas.prior import Prior
from radiofix_store.backend import REVISIONS, KeyValueStore

ENROLLED, PRIORS = "enrolled", "priors"


class EnrolmentConflictError(RadiofixError):
    """An address cannot have two names."""


class Enrolment:
    """The addresses that receivers may track, each under a name. Several can share a name."""

    def __init__(self, kv: KeyValueStore) -> None:
        self._kv = kv

    def add(self, pairs: Sequence[tuple[str, str]]) -> None:
        """Enrol each pair of a device's name and an address, or none if an address is taken."""
        pairs = [(check_name(name, "device"), transmitter_id(address)) for name, address in pairs]
        changes = {(ENROLLED, address): name.encode() for name, address in pairs}
        while True:
            revision, names = self._kv.get(REVISIONS, ENROLLED), self.names()
            for name, address in pairs:
                if names.setdefault(address, name) != name:
                    raise EnrolmentConflictError(
                        f"{address} cannot be both {names[address]} and {name}, so nothing was"
                        f" enrolled. Remove {names[address]} to free it"
                    )
            if self._kv.write(changes, expect=((REVISIONS, ENROLLED), revision)):
                return

    def names(self) -> dict[str, str]:
        """Device name by address."""
        return {address: name.decode() for address, name in self._kv.items(ENROLLED)}

    def remove(self, device: str) -> int:
        """Stop tracking a device, and say how many addresses it had."""
        addresses = [address for address, name in self.names().items() if name == device]
        self._kv.write({(ENROLLED, address): None for address in addresses})
        return len(addresses)


class Priors:
    """Where each device tends to be."""

    def __init__(self, kv: KeyValueStore) -> None:
        self._kv = kv

    def put(self, priors: Mapping[str, Prior | None]) -> None:
        """Set devices' priors, or clear them with None."""
        self._kv.write(
            {
                (PRIORS, check_name(device, "device")): prior.model_dump_json().encode()
                if prior
                else None
                for device, prior in priors.items()
            }
        )

    def all(self) -> dict[str, Prior]:
        """Prior by device."""
        return {name: Prior.model_validate_json(text) for name, text in self._kv.items(PRIORS)}
