"""A site's stored survey."""

from radiofix_schemas.errors import RadiofixError
from radiofix_schemas.frames import Kind
from radiofix_store import Store, Surveyed


def stored_scans(store: Store, kind: Kind | None) -> list[Surveyed]:
    """The survey scans of one kind, which need not be named if only one is stored."""
    scans = store.surveys.scans(kind)
    if not scans:
        raise RadiofixError(
            f"site {store.site_name} has no survey scans{f' of the kind {kind}' if kind else ''}",
            hint="make some with `radiofix survey`, or add a file with `radiofix surveys import`",
        )
    if len({scan.frame.kind for scan in scans}) > 1:
        raise RadiofixError("both kinds of survey are stored", hint="pass --kind scan or heard")
    return scans
