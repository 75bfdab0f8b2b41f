"""Logging in and out."""

import time

from fastapi import APIRouter, HTTPException, Request, Response
from pydantic import BaseModel, Field

from radiofix_dashboard.api.dependencies import Anyone, DashboardDep, Token
from radiofix_dashboard.sessions import SESSION_SECONDS
from radiofix_dashboard.users import MAX_PASSWORD_LENGTH, Role
from radiofix_schemas.names import Name

router = APIRouter(prefix="/api/session", tags=["Session"])


class Session(BaseModel):
    """All fields are null if a login is required and has not been made."""

    site: str | None = None
    user: str | None = Field(default=None, description="Null on loopback")
    role: Role | None = None


class Login(BaseModel):
    """A name and password from `radiofix user add`."""

    user: Name
    password: str = Field(max_length=MAX_PASSWORD_LENGTH)


@router.get("")
def get_session(dashboard: DashboardDep, visitor: Anyone) -> Session:
    """Who you are, and the site that this dashboard serves."""
    if visitor is None:
        return Session()
    return Session(site=dashboard.store.site_name, user=visitor.name, role=visitor.role)


@router.post("", status_code=204)
def log_in(login: Login, dashboard: DashboardDep, request: Request, response: Response) -> None:
    """Set the session cookie, for 30 days. An address gets five wrong tries a minute at a name."""
    address = request.client.host if request.client else ""
    token = dashboard.sessions.open(login.user, login.password, address, time.time())
    if token is None:
        raise HTTPException(401, "the name or password is wrong")
    name = dashboard.access.cookie
    response.set_cookie(name, token, SESSION_SECONDS, secure=True, httponly=True, samesite="strict")


@router.delete("", status_code=204)
def log_out(dashboard: DashboardDep, visitor: Anyone, token: Token, response: Response) -> None:
    """End this session."""
    if visitor and token:
        dashboard.sessions.close(token)
    response.delete_cookie(dashboard.access.cookie, secure=True, httponly=True, samesite="strict")
