"""What every route of a site passes: the caller's limit to groups, and the audit log.

A route that is in no list here is closed to a limited viewer, and is recorded.
"""

from collections.abc import AsyncIterator
from typing import Annotated

from fastapi import Depends, HTTPException, Request
from fastapi.concurrency import run_in_threadpool

from radiofix_dashboard.api.dependencies import actor_of, identify, running, viewer
from radiofix_dashboard.sessions import Visitor
from radiofix_site import audit
from radiofix_site.limited import LimitedError
from radiofix_store.tables.audit import Action, Outcome

OPEN_TO_LIMITED = {
    *("GET site", "GET site/images/{key}", "GET survey/outline"),
    *("GET devices", "GET device", "GET groups", "GET nearest", "GET stream"),
    *("GET history/playback", "GET history/{what}.{form}", "GET usage/week", "GET usage.csv"),
    *("GET history/occupants", "GET history/contacts", "GET history/contacts.csv"),
    *("GET alerts", "GET rules", "GET rules/file", "GET nearest/places"),
}
"""Their dashboard's store is a `Limit.view`. The stream filters by itself."""

UNRECORDED = {
    *("GET site", "GET site/images/{key}", "GET site/doubts", "GET survey/outline"),
    *("GET devices", "GET device", "GET groups", "GET nearest", "GET stream", "GET usage/week"),
    *("GET alerts", "GET rules", "GET webhooks", "GET health", "GET health/transmitters"),
    *("GET radios", "GET radios/plan", "GET tags", "GET tags/namesake", "POST tags/discover"),
    *("GET survey/visits", "GET survey/rooms", "GET survey/coverage", "GET survey/advice"),
    *("GET survey/file", "POST survey/file/preview", "POST survey/weak-spots"),
    *("POST survey/walks/{job_id}/turns", "GET models", "GET jobs", "GET jobs/{job_id}"),
    *("GET sources", "GET sources/tokens", "GET settings", "GET audit"),
    *("GET nearest/places", "GET inventory"),
}
"""These store nothing, and show the present or the set-up."""

_ACTIONS: dict[str, Action] = {
    "DELETE device": "erase",
    "GET history/playback": "playback",
    "GET history/occupants": "playback",
    "GET history/contacts": "playback",
}


async def apply_limit(request: Request, visitor: Annotated[Visitor, Depends(viewer)]) -> None:
    """Give a limited viewer's route a dashboard that has only their devices."""
    if visitor.groups:
        if _route(request) not in OPEN_TO_LIMITED:
            raise LimitedError(f"this is closed to a viewer of only {', '.join(visitor.groups)}")
        limited_to = running(request).limited_to
        request.state.dashboard = await run_in_threadpool(limited_to, visitor.groups)


async def record(
    request: Request, visitor: Annotated[Visitor | None, Depends(identify)]
) -> AsyncIterator[None]:
    """Enter a request in the audit log once its route has run, and before anything is sent."""
    if visitor is None or (route := _route(request)) in UNRECORDED:
        yield
        return
    action = _ACTIONS.get(route, "export" if route.startswith("GET ") else "change")
    outcome: Outcome = "failed"
    given: dict[str, object] = {}
    try:
        yield
        outcome, given = "done", await _parameters(request)
        route = route.replace("{what}.{form}", f"{given.get('what')}.{given.get('form')}")
    except (HTTPException, LimitedError) as error:
        outcome = "refused" if getattr(error, "status_code", 403) == 403 else "failed"
        raise
    finally:
        store, actor = running(request).store, actor_of(request, visitor)
        await run_in_threadpool(audit.record, store, actor, action, route, given, outcome)


def _route(request: Request) -> str:
    """Such as `GET jobs/{job_id}`."""
    method = "GET" if request.method == "HEAD" else request.method
    return f"{method} {request.scope['route'].path.removeprefix('/')}"


async def _parameters(request: Request) -> dict[str, object]:
    """Of the path, the query and a declared JSON body. An upload is not looked into."""
    given: dict[str, object] = dict(request.path_params)
    for name in request.query_params:
        values = request.query_params.getlist(name)
        given[name] = values if len(values) > 1 else values[0]
    if request.scope["route"].body_field and await request.body():
        body = await request.json()
        if isinstance(body, dict):  # in a PATCH, null brings back a default
            unset = "default" if request.method == "PATCH" else None
            given |= {name: unset if value is None else value for name, value in body.items()}
    return given
