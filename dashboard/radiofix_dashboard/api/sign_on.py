"""The two addresses by which a browser signs in through the provider."""

import hmac
import logging
import re
import time

from fastapi import APIRouter, HTTPException, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import RedirectResponse

from radiofix_dashboard.api.dependencies import DashboardDep, address_of
from radiofix_dashboard.api.session import set_session
from radiofix_dashboard.dashboard import Dashboard
from radiofix_dashboard.provider import Attempt, Provider, SignInError
from radiofix_site import audit

log = logging.getLogger(__name__)

router = APIRouter(prefix="/api/session", tags=["Session"], default_response_class=RedirectResponse)

ATTEMPT_SECONDS = 600


@router.get("/provider", status_code=303)
async def begin_sign_in(dashboard: DashboardDep, request: Request) -> RedirectResponse:
    """Send a browser to the OpenID Connect provider."""
    attempt = Attempt.new()
    try:
        address = await _provider(dashboard).address_for(attempt, _callback(dashboard, request))
    except SignInError as error:
        return await _refused(dashboard, request, error)
    response = RedirectResponse(address, 303)
    name, value = _cookie(attempt.state), ".".join(attempt)
    # Lax, since the browser comes back by a link from another site.
    response.set_cookie(name, value, ATTEMPT_SECONDS, secure=True, httponly=True, samesite="lax")
    return response


@router.get("/callback", status_code=303)
async def finish_sign_in(
    dashboard: DashboardDep, request: Request, state: str = "", code: str = "", error: str = ""
) -> RedirectResponse:
    """The redirect URI. It leads on to the page, with a session or with why there is none."""
    provider, store = _provider(dashboard), dashboard.store
    try:
        attempt = _attempt(request, state, error)
        person = await provider.person(attempt, code, _callback(dashboard, request))
    except SignInError as refusal:
        response = await _refused(dashboard, request, refusal)
    else:
        seconds = provider.minutes * 60
        token = await run_in_threadpool(dashboard.sessions.open_for, person, seconds, time.time())
        actor = audit.Actor(person.name, "provider", address_of(request))
        given = {"subject": person.subject, "role": person.role, "groups": person.groups}
        await run_in_threadpool(audit.record, store, actor, "sign-in", "session", given)
        set_session(response := RedirectResponse("/", 303), dashboard, token, seconds)
    response.delete_cookie(_cookie(state), secure=True, httponly=True)
    return response


def _attempt(request: Request, state: str, error: str) -> Attempt:
    parts = request.cookies.get(_cookie(state), "").split(".")
    if len(parts) != 3 or not hmac.compare_digest(parts[0].encode(), state.encode()):
        raise SignInError("stale", "this browser has not begun a sign-in, or took too long")
    if error:
        raise SignInError("denied", f"the provider said {error[:100]!r}")
    return Attempt(*parts)


async def _refused(dashboard: Dashboard, request: Request, error: SignInError) -> RedirectResponse:
    if dashboard.rates.allows(("sign-on", error.cause), 1):
        log.warning("a sign-in through the provider failed: %s", error)
    actor = audit.Actor(error.who, "provider", address_of(request))
    await run_in_threadpool(
        audit.record, dashboard.store, actor, "sign-in", "session", {}, "failed"
    )
    return RedirectResponse(f"/#/?refused={error.cause}", 303)


def _provider(dashboard: Dashboard) -> Provider:
    if dashboard.access.provider is None:
        raise HTTPException(404, "this dashboard was started with no --oidc-issuer")
    return dashboard.access.provider


def _callback(dashboard: Dashboard, request: Request) -> str:
    """On the address that the browser uses, since its cookie is that host's."""
    return f"{dashboard.access.origin_of(request.headers['host'])}{router.prefix}/callback"


def _cookie(state: str) -> str:
    """One for each attempt, so that two windows can sign in at once."""
    return f"__Host-radiofix-attempt-{re.sub('[^A-Za-z0-9]', '', state)[:8]}"
