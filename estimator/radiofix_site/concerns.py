"""What a restored site has left behind."""

from radiofix_store import Store
from radiofix_store.tables.settings import FORMER_HISTORY


def left_database(store: Store) -> str | None:
    """What to say of a history database that a restored site no longer uses."""
    if name := store.site_settings.stored().get(FORMER_HISTORY):
        return (
            f"this site kept its history in {name}, which neither expiry nor `forget` reaches now."
            " Run `radiofix settings history URL`, with `default` for the URL to leave it"
        )
    return None
