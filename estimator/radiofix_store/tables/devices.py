"""What an operator has said about devices: which to track, what they are, and their priors."""

import json
from collections.abc import Collection, Mapping, Sequence
from functools import partial
from typing import Literal

from pydantic import BaseModel

from radiofix_schemas.errors import RadiofixError, unknown
from radiofix_schemas.groups import KINDS, AnyKind
from radiofix_schemas.names import check_name, transmitter_id
from radiofix_schemas.prior import Prior
from radiofix_store.backends.base import KeyValueStore
from radiofix_store.names.labels import reference_id, reference_name, relabel_prior
from radiofix_store.names.register import Register
from radiofix_store.tables.register import Cells, NamedRole

ENROLLED, FACTS, PRIORS = "enrolled", "device_facts", "priors"
FIELDS = "device_fields"  # apart from the facts, which workers read often


class EnrolmentConflictError(RadiofixError):
    """An address cannot have two names."""


class Enrolment(NamedRole):
    """The addresses that receivers may track, each under a name. Several can share a name."""

    backed_up = (ENROLLED,)

    def add(self, pairs: Sequence[tuple[str, str]]) -> None:
        """Enrol each pair of a device's name and an address, or none if an address is taken."""
        pairs = [(check_name(name, "device"), transmitter_id(address)) for name, address in pairs]

        def change(draft: Register) -> Cells:
            names = self.names()
            for name, address in pairs:
                if names.setdefault(address, name) != name:
                    raise EnrolmentConflictError(
                        f"{address} cannot be both {names[address]} and {name}, so nothing was"
                        f" enrolled. Remove it from {names[address]} first"
                    )
            return {(ENROLLED, at): draft.devices.claim(name).encode() for name, at in pairs}

        self._names.write(change, alone=True)

    def names(self) -> dict[str, str]:
        """Device name by address."""
        stored, name = [*self._kv.items(ENROLLED)], self._names.get().devices.name
        return {address: name(device.decode()) for address, device in stored}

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


class _Fields(BaseModel):
    v: Literal[1] = 1
    fields: dict[str, str]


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


class DeviceFacts(NamedRole):
    """Facts and free fields, by device. Facts are erased after history, which needs the groups."""

    backed_up = FACTS, FIELDS

    def put(
        self,
        facts: Mapping[str, Facts | None],
        fields: Mapping[str, Mapping[str, str]] | None = None,
    ) -> None:
        """Set devices' facts, or clear them with None, and replace all the free fields of some."""
        stored = {name: _json(one) if one else None for name, one in facts.items()}
        free = {
            name: _json(_Fields(fields=dict(own))) if own else None
            for name, own in (fields or {}).items()
        }
        self._names.write(
            lambda draft: {**_by_device(FACTS, stored, draft), **_by_device(FIELDS, free, draft)}
        )

    def fields(self) -> dict[str, dict[str, str]]:
        """The free fields of each device that has any."""
        stored, name = [*self._kv.items(FIELDS)], self._names.get().devices.name
        return {name(device): _Fields.model_validate_json(text).fields for device, text in stored}

    def erase(self, device: str) -> None:
        self.put({}, {device: {}})

    def all(self) -> dict[str, Facts]:
        """Every device's."""
        stored, name = facts_by_id(self._kv), self._names.get().devices.name
        return {name(device): facts for device, facts in stored.items()}

    def membership(self) -> Membership:
        """The groups as they are now."""
        return Membership(self.all())

    def assets(self) -> frozenset[str]:
        """The devices that occupy no room."""
        return frozenset(name for name, facts in self.all().items() if facts.kind == "asset")


class Priors(NamedRole):
    """Where each device tends to be."""

    backed_up = (PRIORS,)

    def put(self, priors: Mapping[str, Prior | None]) -> None:
        """Set devices' priors, or clear them with None."""

        def change(draft: Register) -> Cells:
            def packed(prior: Prior) -> bytes:
                ids = relabel_prior(prior.model_dump(), partial(reference_id, draft))
                return json.dumps(ids).encode()

            return _by_device(
                PRIORS, {n: packed(one) if one else None for n, one in priors.items()}, draft
            )

        self._names.write(change)

    def all(self) -> dict[str, Prior]:
        """Prior by device."""
        stored, register = [*self._kv.items(PRIORS)], self._names.get()
        named = partial(relabel_prior, relabel=partial(reference_name, register))
        return {
            register.devices.name(device): Prior.model_validate(named(json.loads(text)))
            for device, text in stored
        }

    def erase(self, device: str) -> None:
        self.put({device: None})


def _json(document: BaseModel) -> bytes:
    return document.model_dump_json().encode()


def facts_by_id(kv: KeyValueStore) -> dict[str, Facts]:
    """As history needs them."""
    return {device: Facts.model_validate_json(text) for device, text in kv.items(FACTS)}


def _by_device(table: str, values: Mapping[str, bytes | None], draft: Register) -> Cells:
    ids = ((draft.devices.claim(check_name(name, "device")), one) for name, one in values.items())
    return {(table, device): value for device, value in ids}
