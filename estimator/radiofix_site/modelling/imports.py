"""Importing survey files, and removing a whole import or one visit.

A scan's id ends with its import's, so that link survives whatever the scan does, such as a
backup or a renamed floor. Only the file's name and the time are kept apart from the scans.
"""

import re
import time
from collections import defaultdict
from typing import TYPE_CHECKING

from pydantic import BaseModel, Field

from radiofix_schemas.earth import Earth
from radiofix_schemas.errors import RadiofixError, unknown
from radiofix_schemas.frames import Kind
from radiofix_site.modelling.surveys import import_survey
from radiofix_store import Store, Surveyed
from radiofix_store.tables.surveys import IMPORT

if TYPE_CHECKING:
    from radiofix_estimator.core import Scans

EARLIER = "earlier"  # stands for the imports whose scans do not say which they came with
_MARKED = re.compile(rf".*{re.escape(IMPORT)}([0-9a-f]{{8}})")
_UNMARKED = re.compile(r"[0-9]{7}-[0-9a-f]{20}")  # as `to_frames` names a file's scans
_LONGEST_NAME = 100


class Import(BaseModel):
    """What is still stored of the scans that one file added."""

    id: str
    name: str = Field(description="The file's")
    t: float | None = Field(description="When it was imported, if that is known")
    scans: int
    floors: list[str]


def add_import(store: Store, survey: "Scans", kind: Kind, name: str) -> Import | None:
    """Store those of a file's scans that are not stored yet. None if there are none."""
    from radiofix_site.modelling.earth import in_site_frame

    shown = "".join(filter(str.isprintable, name))[:_LONGEST_NAME]
    places = survey.earth and not store.site.get().earth
    survey = in_site_frame(store, survey, shown or "the file")
    if not (scans := import_survey(store, survey, kind)):
        return None
    own = scans[0].frame.id.partition(IMPORT)[2]
    placed = {"earth": survey.earth.model_dump()} if places and survey.earth else {}
    store.settings.put(_key(own), {"name": shown, "t": round(time.time(), 3), **placed})
    return _described(store, own, scans)


def list_imports(store: Store) -> list[Import]:
    """Those that still have scans, the oldest first."""
    found = (_described(store, own, scans) for own, scans in _by_import(store).items())
    return sorted(found, key=lambda one: one.t or 0.0)


def remove_import(store: Store, wanted: str) -> Import:
    """Delete the scans that an import added. It is named by its id, or by its file's name."""
    scans = _by_import(store)
    known = [_described(store, own, its) for own, its in scans.items()]
    found = [one for one in known if one.id == wanted] or [o for o in known if o.name == wanted]
    if not found:
        raise unknown("import", wanted, {*scans, *(one.name for one in known)})
    if len(found) > 1:
        ids = ", ".join(one.id for one in found)
        raise RadiofixError(f"{len(found)} imports are of {wanted}; give one of the ids {ids}")
    store.surveys.add((), replacing=scans[found[0].id])
    if earth := (store.settings.get(_key(found[0].id)) or {}).get("earth"):
        from radiofix_site.modelling.earth import unplace

        unplace(store, Earth.model_validate(earth))
    store.settings.put(_key(found[0].id), None)
    return found[0]


def remove_visit(store: Store, visit: str, device: str | None = None) -> int:
    """Delete a visit, and say how many scans it had."""
    if removed := store.surveys.remove(visit, device):
        return removed
    visits = store.surveys.visits()
    if device is not None and (makers := [one.device for one in visits if one.id == visit]):
        raise unknown("device in that visit", device, makers)
    raise unknown("visit", visit, (one.id for one in visits))


def _by_import(store: Store) -> dict[str, list[Surveyed]]:
    scans = defaultdict(list)
    for scan in store.surveys.scans():
        if marked := _MARKED.fullmatch(scan.frame.id):
            scans[marked[1]].append(scan)
        elif _UNMARKED.fullmatch(scan.frame.id):
            scans[EARLIER].append(scan)
    return dict(scans)


def _described(store: Store, own: str, scans: list[Surveyed]) -> Import:
    noted = store.settings.get(_key(own)) or {}
    return Import(
        id=own,
        name=noted.get("name") or ("Earlier imports" if own == EARLIER else "A survey file"),
        t=noted.get("t"),
        scans=len(scans),
        floors=sorted({frame.floor for _, frame in scans if frame.floor}),
    )


def _key(own: str) -> str:
    return f"survey-import-{own}"
