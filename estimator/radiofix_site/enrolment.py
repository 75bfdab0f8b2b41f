"""Choosing which of the devices that receivers hear are tracked."""

from collections.abc import Iterable

from radiofix_schemas.errors import RadiofixError
from radiofix_schemas.identities import device_id
from radiofix_store import Store


class NotEnrolledError(RadiofixError):
    """There is no such tag."""


def enrol(store: Store, pairs: Iterable[tuple[str, str]]) -> None:
    """Enrol all (name, id) pairs, or none on a conflict. Ids are normalised, `irk:` hashed."""
    store.enrolment.add([(name, device_id(text)) for name, text in pairs])


def unenrol(store: Store, name: str) -> None:
    """Stop tracking a tag. Its history stays."""
    if not store.enrolment.remove(name):
        raise NotEnrolledError(f"{name!r} is not enrolled", hint="see `radiofix device list`")
