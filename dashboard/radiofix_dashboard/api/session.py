"""Logging in and out."""

import time
from functools import partial

from fastapi import APIRouter, HTTPException, Request, Response
from pydantic import BaseModel, Field

from radiofix_dashboard.api.dependencies import Anyone, Cookie, DashboardDep, actor_of, address_of
from radiofix_dashboard.dashboard import Dashboard
from radiofix_dashboard.guard import is_foreign
from radiofix_dashboard.sessions import SESSION_SECONDS, TooManyAttemptsError, Via
from radiofix_dashboard.users import MAX_PASSWORD_LENGTH
from radiofix_schemas.names import Name
from radiofix_site import audit
from radiofix_site.limited import Groups
from radiofix_site.tokens import TokenRole

router = APIRouter(prefix="/api/session", tags=["Session"])


class Session(BaseModel):
    """The first four are null if a login is required and has not been made."""

    site: str | None = None
    user: str | None = Field(default=None, description="Or the token's name. Null on loopback")
    role: TokenRole | None = None
    via: Via | None = None
    groups: Groups = Field(default=(), description="If any, the only ones that may be seen")
    provider: bool = Field(description="Whether people can sign in through OpenID Connect")


class Login(BaseModel):
    """A name and password from `radiofix user add`."""

    user: Name
    password: str = Field(max_length=MAX_PASSWORD_LENGTH)


@router.get("")
def get_session(dashboard: DashboardDep, visitor: Anyone) -> Session:
    """Who you are, and the site that this dashboard serves."""
    provider = dashboard.access.provider is not None
    if visitor is None:
        return Session(provider=provider)
    site = dashboard.store.site_name
    return Session(site=site, user=visitor.name, provider=provider, **visitor._asdict())


@router.post("", status_code=204)
def log_in(login: Login, dashboard: DashboardDep, request: Request, response: Response) -> None:
    """Set the session cookie, for 30 days. An address gets five wrong tries a minute at a name."""
    if is_foreign(request.scope):
        raise HTTPException(403, "another site's page cannot log in; send a token")
    address, sessions = address_of(request), dashboard.sessions
    # A name that no user has may be a password, typed into the wrong field.
    actor = audit.Actor(sessions.user_named(login.user) or "", "password", address)
    record = partial(audit.record, dashboard.store, actor, "sign-in", "session", {})
    try:
        token = sessions.open(login.user, login.password, address, time.time())
    except TooManyAttemptsError:
        record("refused")
        raise
    record("done" if token else "failed")
    if token is None:
        raise HTTPException(401, "the name or password is wrong")
    set_session(response, dashboard, token, SESSION_SECONDS)


@router.delete("", status_code=204)
def log_out(
    dashboard: DashboardDep, visitor: Anyone, cookie: Cookie, request: Request, response: Response
) -> None:
    """End this session."""
    if visitor and cookie and visitor.via in ("password", "provider"):
        dashboard.sessions.close(cookie)
        audit.record(dashboard.store, actor_of(request, visitor), "sign-out", "session")
    response.delete_cookie(dashboard.access.cookie, secure=True, httponly=True, samesite="strict")


def set_session(response: Response, dashboard: Dashboard, token: str, seconds: float) -> None:
    """Give a browser its session's cookie."""
    name = dashboard.access.cookie
    response.set_cookie(name, token, int(seconds), secure=True, httponly=True, samesite="strict")
