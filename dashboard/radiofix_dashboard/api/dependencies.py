"""What routes ask for: the dashboard, and a visitor with the right role."""

import time
from typing import Annotated

from fastapi import Depends, HTTPException, Request
from fastapi.requests import HTTPConnection
from fastapi.security import APIKeyCookie

from radiofix_dashboard.access import COOKIE
from radiofix_dashboard.dashboard import Dashboard
from radiofix_dashboard.sessions import Visitor
from radiofix_schemas.errors import RadiofixError, unknown


async def _dashboard(request: Request) -> Dashboard:
    dashboard: Dashboard = request.app.state.dashboard
    return dashboard


DashboardDep = Annotated[Dashboard, Depends(_dashboard)]


class _SessionCookie(APIKeyCookie):
    async def __call__(self, request: HTTPConnection) -> str | None:
        return request.cookies.get(request.app.state.dashboard.access.cookie)


Token = Annotated[
    str | None,
    Depends(_SessionCookie(name=COOKIE, description="On a port but 443, its name ends in -PORT")),
]


def identify(dashboard: DashboardDep, token: Token) -> Visitor | None:
    """Who is asking. Anyone on this machine is an editor, unless the dashboard is public."""
    if not dashboard.access.public:
        return Visitor(None, "editor")
    return dashboard.sessions.visitor(token, time.time()) if token else None


Anyone = Annotated[Visitor | None, Depends(identify)]


async def viewer(visitor: Anyone) -> Visitor:
    """Refuse those who have not logged in."""
    if visitor is None:
        raise HTTPException(401, "log in first")
    return visitor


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


def takes(media_type: str, schema: dict[str, str]) -> dict[str, object]:
    """How the API's description shows an upload."""
    return {"requestBody": {"required": True, "content": {media_type: {"schema": schema}}}}
