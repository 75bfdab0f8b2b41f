"""Issuing and revoking machines' tokens."""

from typing import Annotated

from fastapi import APIRouter, Depends, HTTPException
from pydantic import BaseModel, ConfigDict, Field

from radiofix_dashboard.api.dependencies import EDITORS, DashboardDep, viewer
from radiofix_dashboard.sessions import Visitor
from radiofix_schemas.ingest import USE_OF_TOKEN, HttpSource
from radiofix_schemas.names import Name
from radiofix_site.tokens import USE_WITH_ROLE, TokenRole


async def _reachable(dashboard: DashboardDep) -> None:
    if dashboard.access.ingress:
        raise HTTPException(
            403, "tokens cannot work here: Home Assistant admits only its own users"
        )


router = APIRouter(prefix="/sources/tokens", tags=["Tokens"], dependencies=EDITORS)


class Rights(BaseModel):
    """What a token may do. It has a role or a source."""

    name: Name = Field(description="A phone that posts with it is tracked under this name")
    role: TokenRole | None = None
    source: HttpSource | None = Field(default=None, description="For `POST ingest/<source>` alone")
    groups: list[str] = Field(default=[], description="If any, the only ones that it may see")
    expires: float | None = Field(default=None, description="Unix seconds; null for never")


class NewToken(Rights):
    """A misspelt field is refused, since it would leave out a limit."""

    model_config = ConfigDict(extra="forbid")


class IssuedToken(BaseModel):
    """A new token, which is shown only once, and how to send it."""

    token: str
    use: str


@router.get("", dependencies=[Depends(_reachable)])
def list_tokens(dashboard: DashboardDep) -> list[Rights]:
    """By name, with those that have expired."""
    return [Rights(name=name, **dict(one)) for name, one in dashboard.tokens.all().items()]


@router.post("", dependencies=[Depends(_reachable)])
def issue_token(
    wanted: NewToken, dashboard: DashboardDep, visitor: Annotated[Visitor, Depends(viewer)]
) -> IssuedToken:
    """Issue a token. One token cannot issue another with a role, which would outlive it."""
    if wanted.role and visitor.via == "token":
        raise HTTPException(403, "a token cannot issue one that has a role")
    token = dashboard.tokens.issue(**dict(wanted))
    use = USE_OF_TOKEN[wanted.source] if wanted.source else USE_WITH_ROLE
    return IssuedToken(token=token, use=use)


@router.delete("", status_code=204)
def revoke_token(name: str, dashboard: DashboardDep) -> None:
    """Revoke a token."""
    dashboard.tokens.revoke(name)
