"""Wording that several messages share."""

from collections.abc import Sequence


def list_names(names: Sequence[str], limit: int, separator: str = ", ") -> str:
    """The first few names with control characters escaped, as in `a, b and 3 more`."""
    more = f" and {len(names) - limit:,} more" if len(names) > limit else ""
    return separator.join(repr(name)[1:-1] for name in names[:limit]) + more
