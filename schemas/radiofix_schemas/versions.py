"""Reading a stored format of any released version."""

from collections.abc import Callable, Mapping
from typing import Any

from radiofix_schemas.errors import RadiofixError

Migrations = Mapping[int, Callable[[Any], Any]]
"""By version, the function that converts a document of that version to the next."""


class NewerFormatError(RadiofixError):
    """Something was stored by a later release."""


def upgrade(document: Any, version: int, current: int, migrations: Migrations, what: str) -> Any:  # noqa: ANN401
    """The document in the `current` version. `what` names it in an error."""
    if version > current:
        raise NewerFormatError(
            f"{what} has format {version}, from a newer radiofix; upgrade to open it"
        )
    if version < 1:
        raise ValueError(f"there is no format {version}")
    for step in range(version, current):
        document = migrations[step](document)
    return document
