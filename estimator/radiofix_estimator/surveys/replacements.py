"""A list of replaced transmitters: an old id and a new one in each row."""

from os import PathLike

from radiofix_estimator.surveys.description import Log, describe_columns, tell
from radiofix_estimator.surveys.header import NoHeaderError, read_table
from radiofix_estimator.surveys.hints import Hints
from radiofix_estimator.surveys.roles import claim_roles
from radiofix_schemas.names import transmitter_id

_ENDS = ("", "id", "mac", "macaddress", "bssid", "ap", "transmitter", "receiver", "name")
NAMES = {
    "old": (*(f"old{end}" for end in _ENDS), "from", "before"),
    "new": (*(f"new{end}" for end in _ENDS), "to", "after", "replacedby", "replacement"),
}
_NEEDED = (
    "a list of replacements needs the columns old and new. Pass --column old=NAME --column"
    " new=NAME or, if no row names the columns, --no-header"
)


def read_replacements(
    path: str | PathLike[str], hints: Hints, log: Log | None = None
) -> list[tuple[str, str]]:
    """Pairs of an old id and a new one. With no header, they are the first two columns."""
    try:
        table = read_table(path, {name for names in NAMES.values() for name in names}, hints)
    except NoHeaderError:
        raise NoHeaderError(f"{path}: {_NEEDED}") from None
    roles = claim_roles(table, NAMES, hints)
    if not hints.header and not roles and len(table.header) >= len(NAMES):
        roles = {"old": 0, "new": 1}
    if roles.keys() != NAMES.keys():
        raise table.error(None, _NEEDED)
    olds, news = (table.texts(roles[role], transmitter_id) for role in NAMES)
    pairs = []
    for row, (old, new) in enumerate(zip(olds, news, strict=True)):
        if bool(old) != bool(new):
            raise table.error(row, "a replacement needs both an old id and a new one")
        pairs += [(old, new)] * bool(old)
    if not pairs:
        raise table.error(None, "it lists no replacement")
    tell(log, table, f"{len(pairs):,} replacements", describe_columns(table, roles, []))
    return pairs
