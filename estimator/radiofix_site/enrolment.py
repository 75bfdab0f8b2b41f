"""Choosing which of the devices that receivers hear are tracked."""

from collections.abc import Iterable

from radiofix_schemas.errors import RadiofixError
from radiofix_schemas.identities import check_device_id, device_id, is_device_id
from radiofix_store import Store


class NotEnrolledError(RadiofixError):
    """There is no such tag."""


def enrol(store: Store, pairs: Iterable[tuple[str, str]], *, exact: bool = False) -> None:
    """Enrol all (name, id) pairs, or none. Unless `exact`, an id that looks mistyped is refused.

    Ids are normalised, and an `irk:` key is hashed.
    """
    spelt = [(name, (device_id if exact else check_device_id)(text)) for name, text in pairs]
    for name, identity in () if exact else spelt:
        if is_device_id(name) and not is_device_id(identity):
            raise RadiofixError(
                f"the name looks like an id, and the id {identity!r} like a name: swap them",
                hint="if they are right, pass --exact",
            )
    store.enrolment.add(spelt)


def unenrol(store: Store, name: str) -> None:
    """Stop tracking a tag. Its history stays."""
    if not store.enrolment.remove(name):
        raise NotEnrolledError(f"{name!r} is not enrolled", hint="see `radiofix device list`")
