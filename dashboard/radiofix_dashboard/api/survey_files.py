"""Adding a file to the stored survey, and removing it again."""

from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from radiofix_dashboard.api.dependencies import EDITORS, DashboardDep, Upload, takes
from radiofix_dashboard.survey_preview import Preview
from radiofix_site.modelling.imports import Import, add_import, list_imports, remove_import

router = APIRouter(prefix="/survey/file", tags=["Survey"], dependencies=EDITORS)

MAX_FILE_BYTES = 100 * 1024 * 1024
_FILE = takes("application/octet-stream", {"type": "string", "format": "binary"})


class Imported(BaseModel):
    """How many scans a file held, and how many of them were not stored yet."""

    id: str | None = Field(description="To remove it by; null if it added nothing")
    scans: int
    new: int


How = Annotated[str, Query(description="How to read it, as JSON")]


@router.post("/preview", max_body_size=MAX_FILE_BYTES, openapi_extra=_FILE)
def preview_file(file: Upload, dashboard: DashboardDep, reading: How = "{}") -> Preview:
    """Say what a CSV or xlsx file is understood to hold, and where its scans lie."""
    from radiofix_dashboard.survey_files import Reading, preview

    return preview(file, Reading.model_validate_json(reading), dashboard.store)


@router.post("", max_body_size=MAX_FILE_BYTES, openapi_extra=_FILE)
def import_file(
    file: Upload, dashboard: DashboardDep, reading: How = "{}", name: str = ""
) -> Imported:
    """Store a file's scans. Its `name` is what the list of imports shows."""
    from radiofix_dashboard.survey_files import Reading, read

    how = Reading.model_validate_json(reading)
    survey = read(file, how)
    added = add_import(dashboard.store, survey, how.kind, name)
    return Imported(
        id=added.id if added else None, scans=len(survey), new=added.scans if added else 0
    )


@router.get("")
def list_files(dashboard: DashboardDep) -> list[Import]:
    """The imports that still have scans, the oldest first."""
    return list_imports(dashboard.store)


@router.delete("/{import_id}", status_code=204)
def remove_file(import_id: str, dashboard: DashboardDep) -> None:
    """Delete the scans that an import added."""
    remove_import(dashboard.store, import_id)
