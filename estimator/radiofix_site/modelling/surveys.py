"""A site's stored survey."""

import hashlib
from dataclasses import replace
from typing import TYPE_CHECKING

from radiofix_schemas.errors import RadiofixError
from radiofix_schemas.frames import Kind
from radiofix_store import Store, Surveyed
from radiofix_store.tables.surveys import IMPORT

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


def with_names_of_now(store: Store, survey: "Scans") -> "Scans":
    """A file's scans, under the names that its floors, rooms and devices have come to have."""
    import numpy as np

    from radiofix_estimator.model.relabelling import relabelled_scans

    register, labels = store.names.get(), {}
    for floor, room, mapped in {*zip(survey.floor, survey.room, survey.has_xy, strict=True)}:
        at, name = register.now(floor or None, room or None)
        if not at:
            at, name = register.name(*register.id(at, name), mapped=mapped)
        labels[floor, room] = at or "", name or ""
    devices = {name: register.devices.now(name) for name in {*survey.device}}
    survey = replace(survey, device=np.array([devices[name] for name in survey.device], object))
    return relabelled_scans(survey, labels)


def import_survey(store: Store, survey: "Scans", kind: Kind) -> list[Surveyed]:
    """Store those of a survey's scans that are not stored yet, as one import, and return them."""
    from radiofix_estimator.surveys import to_frames
    from radiofix_site.modelling.forgotten import forgotten_devices, without_names

    stored = store.surveys.scans(kind)
    new = to_frames(with_names_of_now(store, survey), kind, stored)
    new = without_names(new, forgotten_devices(new, stored), stored)
    own = hashlib.sha256(repr([frame.id for _, frame in new]).encode()).hexdigest()[:8]
    marked = [Surveyed(d, f.model_copy(update={"id": f"{f.id}{IMPORT}{own}"})) for d, f in new]
    store.surveys.add(marked)
    return marked
