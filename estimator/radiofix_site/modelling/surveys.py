"""A site's stored survey."""

from typing import TYPE_CHECKING

from radiofix_schemas.errors import RadiofixError
from radiofix_schemas.frames import Kind
from radiofix_store import Store, Surveyed

if TYPE_CHECKING:
    from radiofix_estimator.core import Scans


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


def import_survey(store: Store, survey: "Scans", kind: Kind) -> set[tuple[str, str]]:
    """Store those of a survey's scans that are not stored yet. Return their devices and ids."""
    from radiofix_estimator.surveys import to_frames
    from radiofix_site.modelling.forgotten import forgotten_devices, without_names

    stored = store.surveys.scans(kind)
    new = to_frames(survey, kind, stored)
    new = without_names(new, forgotten_devices(new, stored), stored)
    store.surveys.add(new)
    return {(device, frame.id) for device, frame in new}
