"""What routes ask for: the dashboard, and a visitor with the right role."""

import time
from collections.abc import Mapping
from typing import Annotated, NamedTuple

from fastapi import Depends, HTTPException, Query, Request
from fastapi.requests import HTTPConnection
from fastapi.security import APIKeyCookie, HTTPBearer

from radiofix_dashboard.access import COOKIE
from radiofix_dashboard.dashboard import Dashboard
from radiofix_dashboard.guard import is_foreign
from radiofix_dashboard.sessions import Via, Visitor
from radiofix_schemas.errors import RadiofixError, unknown
from radiofix_site import audit

REQUESTS_PER_SECOND = {"viewer": 200, "editor": 200, "locate": 2_000}  # for each token
_CHALLENGE = {"WWW-Authenticate": "Bearer"}


def running(request: HTTPConnection) -> Dashboard:
    """The dashboard, with every device."""
    dashboard: Dashboard = request.app.state.dashboard
    return dashboard


async def _dashboard(request: Request) -> Dashboard:
    dashboard: Dashboard = getattr(request.state, "dashboard", running(request))
    return dashboard


DashboardDep = Annotated[Dashboard, Depends(_dashboard)]
"""On a site's routes it has only the devices that the visitor may see: see admission.py."""


class _SessionCookie(APIKeyCookie):
    async def __call__(self, request: HTTPConnection) -> str | None:
        return request.cookies.get(running(request).access.cookie)


class _Bearer(HTTPBearer):
    async def __call__(self, request: HTTPConnection) -> str | None:  # type: ignore[override]
        """An empty token is a wrong one. Another scheme is a proxy's own login."""
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        return token.strip() if scheme.lower() == "bearer" else None


Cookie = Annotated[
    str | None,
    Depends(_SessionCookie(name=COOKIE, description="On a port but 443, its name ends in -PORT")),
]
Bearer = Annotated[
    str | None, Depends(_Bearer(scheme_name="Token", description="From `radiofix token add`"))
]


class Credentials(NamedTuple):
    """What a request has shown. A stream asks again with them."""

    request: Request
    token: str | None
    cookie: str | None = None

    def visitor(self) -> Visitor | None:
        """Anyone on this machine is an editor, unless it is public or they send a token."""
        dashboard = running(self.request)
        if self.token is not None:
            name, token = dashboard.tokens.with_role(self.token) or (None, None)
            if token is None or token.role is None or token.has_expired():
                return None
            return Visitor(name, token.role, "token", token.groups)
        if is_foreign(self.request.scope):
            return None
        if not dashboard.access.public:
            via: Via = "home-assistant" if dashboard.access.ingress else "loopback"
            return Visitor(None, "editor", via)
        return dashboard.sessions.visitor(self.cookie, time.time()) if self.cookie else None

    def admit(self) -> Visitor | None:
        """Likewise, but refuse a token that is wrong or over its rate."""
        dashboard, visitor = running(self.request), self.visitor()
        if self.token is None:
            return visitor
        if visitor:
            dashboard.rates.check(visitor.name, REQUESTS_PER_SECOND[visitor.role])
            return visitor
        expired = dashboard.tokens.with_role(self.token)
        if dashboard.rates.allows(("wrong token", bool(expired)), 1):  # a script retries at once
            actor = audit.Actor(expired.name if expired else "", "token", address_of(self.request))
            audit.record(dashboard.store, actor, "sign-in", "token", {}, "failed")
        cause = "has expired" if expired else "is wrong, has been revoked, or has no role"
        raise HTTPException(401, f"the token {cause}", _CHALLENGE)


async def _credentials(request: Request, token: Bearer, cookie: Cookie) -> Credentials:
    return Credentials(request, token, cookie)


Shown = Annotated[Credentials, Depends(_credentials)]


def identify(shown: Shown) -> Visitor | None:
    """Who is asking."""
    return shown.admit()


Anyone = Annotated[Visitor | None, Depends(identify)]


async def _known(visitor: Anyone) -> Visitor:
    if visitor is None:
        raise HTTPException(401, "log in first, or send a token", _CHALLENGE)
    return visitor


def _known_by_key(
    shown: Shown, key: Annotated[str | None, Query(description="A token")] = None
) -> Visitor:
    visitor = (shown if key is None else shown._replace(token=key)).admit()
    if visitor is None:
        raise HTTPException(401, "give a token as the parameter key", _CHALLENGE)
    return visitor


Locating = Annotated[Visitor, Depends(_known)]
"""Anyone with a role, `locate` included. Ask `Dashboard.may_track` before naming a device."""
LocatingByKey = Annotated[Visitor, Depends(_known_by_key)]
"""Likewise, for clients that can put a token only in the address."""


async def viewer(visitor: Locating) -> Visitor:
    """Refuse those who may not look."""
    if visitor.role == "locate":
        raise HTTPException(403, "this token may only locate scans")
    return visitor


def address_of(request: Request) -> str:
    """The client's."""
    return request.client.host if request.client else ""


def actor_of(request: Request, visitor: Visitor) -> audit.Actor:
    """A visitor for the audit log. Home Assistant's ingress names its user in a header."""
    theirs = visitor.via == "home-assistant" and request.headers.get("x-remote-user-name")
    return audit.Actor(visitor.name or theirs or "", visitor.via, address_of(request))


async def _editor(visitor: Annotated[Visitor, Depends(viewer)]) -> None:
    if visitor.role != "editor":
        raise HTTPException(403, "only an editor may do this")


EDITORS = [Depends(_editor)]


async def known_site(site: str, dashboard: DashboardDep) -> None:
    """Refuse any site but the dashboard's own."""
    if site != dashboard.store.site_name:
        raise unknown("site", site, [dashboard.store.site_name])


def no_survey_under_way(dashboard: DashboardDep) -> None:
    """A stop or a walk would be stored under the names that it began with."""
    for job in dashboard.jobs.latest():
        if job.state == "running" and "device" in job.about:
            raise RadiofixError(f"{job.subject} is under way, and would keep the old name; wait")


RENAMING = [*EDITORS, Depends(no_survey_under_way)]


async def _body(request: Request) -> bytes:
    return await request.body()


# Read as a dependency, after the login is checked: FastAPI reads a declared body before it.
Upload = Annotated[bytes, Depends(_body)]


def takes(media_type: str, schema: Mapping[str, object]) -> dict[str, object]:
    """How the API's description shows an upload."""
    return {"requestBody": {"required": True, "content": {media_type: {"schema": schema}}}}
