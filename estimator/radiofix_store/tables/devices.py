"""What an operator has said about devices: which to track, what they are, and their priors."""

from collections.abc import Collection, Mapping, Sequence
from typing import Literal

from pydantic import BaseModel

from radiofix_schemas.errors import RadiofixError, unknown
from radiofix_schemas.groups import KINDS, AnyKind
from radiofix_schemas.names import check_name, transmitter_id
from radiofix_schemas.prior import Prior
from radiofix_store.backends.base import REVISIONS
from radiofix_store.tables.role import Role

ENROLLED, FACTS, PRIORS = "enrolled", "device_facts", "priors"


class EnrolmentConflictError(RadiofixError):
    """An address cannot have two names."""


class Enrolment(Role):
    """The addresses that receivers may track, each under a name. Several can share a name."""

    backed_up = (ENROLLED,)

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
                        f" enrolled. Remove it from {names[address]} first"
                    )
            if self._kv.write(changes, expect=((REVISIONS, ENROLLED), revision)):
                return

    def names(self) -> dict[str, str]:
        """Device name by address."""
        return {address: name.decode() for address, name in self._kv.items(ENROLLED)}

    def remove(self, device: str, only: Collection[str] | None = None) -> int:
        """Take a device's addresses from it, or `only` these, and say how many."""
        own = (address for address, name in self.names().items() if name == device)
        addresses = [address for address in own if only is None or address in only]
        self._kv.write({(ENROLLED, address): None for address in addresses})
        return len(addresses)

    def erase(self, device: str) -> None:
        self.remove(device)


class Facts(BaseModel, frozen=True):
    """What a device is."""

    v: Literal[1] = 1
    kind: AnyKind = "person"
    groups: tuple[str, ...] = ()
    former: tuple[str, ...] = ()  # groups that it has left, whose usage may still tell of it
    source: str | None = None  # that enrolled it, and may remove it; None for an operator
    removed: bool = False  # it is no longer tracked, but its past stays still count as these say


class Membership:
    """Which devices are in which groups. A device with no facts is a person's."""

    def __init__(self, facts: Mapping[str, Facts] | None = None) -> None:
        self.facts = facts or {}

    def groups_of(self, device: str) -> tuple[str, ...]:
        """A device's kind, and then its groups."""
        facts = self.facts.get(device)
        return (facts.kind, *facts.groups) if facts else ("person",)

    def includes(self, group: str | None, device: str) -> bool:
        """Whether a device is in a group or of a kind. Every device is in None."""
        return group is None or group in self.groups_of(device)

    def check(self, group: str | None) -> None:
        """Refuse a group that has no members, and never had."""
        former = (name for one in self.facts.values() for name in one.former)
        if group is not None and group not in (*(known := self.names()), *former):
            raise unknown("group", group, known)

    def names(self) -> list[str]:
        """The kinds, and then the groups that have members."""
        return [*KINDS, *sorted({name for one in self.facts.values() for name in one.groups})]


class DeviceFacts(Role):
    """By device. They are erased after its history, which needs its groups."""

    backed_up = (FACTS,)

    def put(self, facts: Mapping[str, Facts | None]) -> None:
        """Set devices' facts, or clear them with None."""
        self._kv.write(
            {
                (FACTS, check_name(device, "device")): one.model_dump_json().encode()
                if one
                else None
                for device, one in facts.items()
            }
        )

    def all(self) -> dict[str, Facts]:
        """Every device's."""
        return {name: Facts.model_validate_json(text) for name, text in self._kv.items(FACTS)}

    def membership(self) -> Membership:
        """The groups as they are now."""
        return Membership(self.all())

    def assets(self) -> frozenset[str]:
        """The devices that occupy no room."""
        return frozenset(name for name, facts in self.all().items() if facts.kind == "asset")


class Priors(Role):
    """Where each device tends to be."""

    backed_up = (PRIORS,)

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

    def erase(self, device: str) -> None:
        self.put({device: None})
