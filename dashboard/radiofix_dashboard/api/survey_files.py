"""Adding a file to the stored survey."""

import secrets
from typing import Annotated

from fastapi import APIRouter, HTTPException, Query
from pydantic import BaseModel

from radiofix_dashboard.api.dependencies import EDITORS, DashboardDep, Upload, takes
from radiofix_dashboard.survey_preview import Preview
from radiofix_site.modelling.surveys import import_survey

router = APIRouter(prefix="/survey/file", tags=["Survey"], dependencies=EDITORS)

MAX_FILE_BYTES = 100 * 1024 * 1024
_FILE = takes("application/octet-stream", {"type": "string", "format": "binary"})


class Imported(BaseModel):
    """How many scans a file held, and how many of them were not stored yet."""

    id: str
    scans: int
    new: int


How = Annotated[str, Query(description="How to read it, as JSON")]


@router.post("/preview", max_body_size=MAX_FILE_BYTES, openapi_extra=_FILE)
def preview_file(file: Upload, reading: How = "{}") -> Preview:
    """Say what a CSV or xlsx file is understood to hold, and where its scans lie."""
    from radiofix_dashboard.survey_files import Reading, preview

    return preview(file, Reading.model_validate_json(reading))


@router.post("", max_body_size=MAX_FILE_BYTES, openapi_extra=_FILE)
def import_file(file: Upload, dashboard: DashboardDep, reading: How = "{}") -> Imported:
    """Store a file's scans."""
    from radiofix_dashboard.survey_files import Reading, read

    how = Reading.model_validate_json(reading)
    survey = read(file, how)
    own, new = secrets.token_hex(8), import_survey(dashboard.store, survey, how.kind)
    dashboard.last_import = {own: new}
    return Imported(id=own, scans=len(survey), new=len(new))


@router.delete("/{import_id}", status_code=204)
def take_back(import_id: str, dashboard: DashboardDep) -> None:
    """Delete the scans that the last file added."""
    if (added := dashboard.last_import.get(import_id)) is None:
        raise HTTPException(404, "only the last import can be taken back; remove its visits")
    surveys = dashboard.store.surveys
    surveys.add((), replacing=[s for s in surveys.scans() if (s.device, s.frame.id) in added])
    dashboard.last_import = {}
