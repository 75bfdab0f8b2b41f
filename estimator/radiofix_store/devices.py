"""What an operator has said about devices: which to track, what they are, and their priors."""

from collections.abc import Mapping, Sequence

from pydantic import BaseModel

from radiofix_schemas.errors import RadiofixError
from radiofix_schemas.messages import DeviceKind
from radiofix_schemas.names import check_name, transmitter_id
from radiofix_schemas.prior import Prior
from radiofix_store.backend import REVISIONS, KeyValueStore

ENROLLED, FACTS, PRIORS = "enrolled", "device_facts", "priors"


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


class Facts(BaseModel):
    """What a device is."""

    kind: DeviceKind = "person"
    source: str | None = None  # that enrolled it, and may remove it; None for an operator


class DeviceFacts:
    """A device that has none is a person's."""

    def __init__(self, kv: KeyValueStore) -> None:
        self._kv = kv

    def put(self, device: str, facts: Facts | None) -> None:
        """Set a device's facts, or clear them with None."""
        stored = facts.model_dump_json().encode() if facts else None
        self._kv.write({(FACTS, check_name(device, "device")): stored})

    def all(self) -> dict[str, Facts]:
        """By device."""
        return {name: Facts.model_validate_json(text) for name, text in self._kv.items(FACTS)}

    def things(self) -> frozenset[str]:
        """The devices that occupy no room."""
        return frozenset(name for name, facts in self.all().items() if facts.kind != "person")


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
