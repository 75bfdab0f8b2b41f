"""Reading the audit log."""

from typing import Annotated

from fastapi import APIRouter, Query, Response
from pydantic import BaseModel, Field

from radiofix_dashboard.api.dependencies import EDITORS, DashboardDep
from radiofix_schemas.limits import MAX_TIME
from radiofix_site import audit
from radiofix_store.tables.audit import Action, Outcome

router = APIRouter(tags=["Audit"], dependencies=EDITORS)

Time = Annotated[float, Query(ge=0, le=MAX_TIME)]


class AuditEntry(BaseModel):
    """As `radiofix audit` writes it."""

    t: float
    who: str = Field(description="Empty on loopback, and for a name that no user has")
    via: str
    address: str
    action: Action
    what: str = Field(description="The command or route")
    detail: str
    outcome: Outcome
    count: int = Field(description="Of the same thing, between `t` and `last`")
    last: float


@router.get("/audit")
def list_audit(
    dashboard: DashboardDep,
    since: Time = 0.0,
    until: Time = MAX_TIME,
    limit: Annotated[int, Query(ge=1)] = 1_000,
) -> list[AuditEntry]:
    """The latest entries of a period, the newest first."""
    latest = audit.rows(dashboard.store, since, until)[::-1][:limit]
    return [AuditEntry(**row._asdict(), count=row.times) for row in latest]


@router.get("/audit.csv", response_class=Response)
def export_audit(dashboard: DashboardDep, since: Time = 0.0, until: Time = MAX_TIME) -> Response:
    """What `radiofix audit` writes."""
    return Response(
        audit.as_csv(audit.rows(dashboard.store, since, until)),
        media_type="text/csv",
        headers={"Content-Disposition": 'attachment; filename="audit.csv"'},
    )
