"""The HTTP application: the API, the page, and how errors are answered."""

from importlib import metadata
from pathlib import Path

from fastapi import APIRouter, Depends, FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from pydantic import BaseModel, ValidationError
from starlette.exceptions import HTTPException

from radiofix_broker import BrokerError
from radiofix_dashboard.api import (
    admission,
    alerts,
    audit,
    devices,
    groups,
    health,
    history,
    ingest,
    jobs,
    locate,
    models,
    radios,
    session,
    settings,
    sign_on,
    site,
    sources,
    stream,
    survey,
    survey_files,
    tags,
    tokens,
    usage,
)
from radiofix_dashboard.api.dependencies import known_site
from radiofix_dashboard.api.parameters import known_parameters
from radiofix_dashboard.dashboard import Dashboard
from radiofix_dashboard.guard import BodyLimit, Guard, refusal
from radiofix_dashboard.refusals import in_words
from radiofix_dashboard.sessions import TooManyAttemptsError
from radiofix_schemas.errors import RadiofixError, UnknownNameError
from radiofix_site.devices.enrolment import NotEnrolledError
from radiofix_site.limited import LimitedError
from radiofix_site.locating import NotLocatingError
from radiofix_site.plans.plan_pictures import SeveralPagesError
from radiofix_store import HistoryError, StoreError
from radiofix_store.backends.base import UnreachableError
from radiofix_store.tables.devices import EnrolmentConflictError

MAX_BODY_BYTES = 64 * 1024  # except on the routes that take uploads
PAGE = Path(__file__).with_name("page")
DESCRIPTION = """Live positions, history, set-up and health of one site.

On loopback no login is needed. Elsewhere, every call needs a token or the cookie that
`POST /api/session` sets: a viewer may read, and an editor may also change things.
Positions are metres with y up, and times are Unix seconds."""


class Problem(BaseModel):
    """Why a request was refused."""

    detail: str


def create_app(dashboard: Dashboard) -> FastAPI:
    """The application for one site."""
    app = FastAPI(
        title="radiofix",
        version=metadata.version("radiofix"),
        description=DESCRIPTION,
        docs_url=None,  # both pages load their code from a CDN
        redoc_url=None,
        responses={"4XX": {"model": Problem}},
        # A trace would hold the query, and with it a key or a device's name.
        telemetry={"tracing": False, "metrics": False, "logs": False},
    )
    app.state.dashboard = dashboard
    app.add_middleware(BodyLimit, max_body_size=MAX_BODY_BYTES)
    app.add_middleware(Guard, dashboard.access, lambda: dashboard.feed.web_origins)
    for kind in (RadiofixError, ValidationError, RequestValidationError, HTTPException):
        app.add_exception_handler(kind, _explain)
    checks = [
        Depends(admission.record, scope="function"),
        Depends(admission.apply_limit),  # before any that takes the dashboard
        Depends(known_site),
        Depends(known_parameters),
    ]
    of_site = APIRouter(prefix="/api/sites/{site}", dependencies=checks)
    reading = (devices, groups, stream, history, usage, alerts, health)
    setting_up = (site, radios, tags, sources, survey, survey_files, models, jobs, settings)
    for part in (*reading, *setting_up, tokens, audit):
        of_site.include_router(part.router)
    app.include_router(locate.router)  # first, as routes are tried in turn; it is not audited
    app.include_router(session.router, dependencies=[Depends(known_parameters)])
    for part in (ingest, sign_on):  # other systems add parameters of their own
        app.include_router(part.router)
    app.include_router(of_site)
    app.mount("/", StaticFiles(directory=PAGE, html=True))
    return app


def _explain(request: Request, error: Exception) -> JSONResponse:
    match error:
        case HTTPException():
            return refusal(request.scope, error.status_code, error.detail, error.headers)
        case ValidationError() | RequestValidationError():
            status, detail = 422, in_words(request, error)
        case NotEnrolledError() | UnknownNameError():
            status, detail = 404, str(error)
        case EnrolmentConflictError() | SeveralPagesError():
            status, detail = 409, str(error)
        case LimitedError():
            status, detail = 403, str(error)
        case TooManyAttemptsError():
            status, detail = 429, str(error)
        case (
            NotLocatingError()
            | BrokerError()
            | HistoryError()
            | UnreachableError()
            | StoreError(__cause__=Exception())
        ):
            status, detail = 503, str(error)
        case _:
            status, detail = 400, str(error)
    return refusal(request.scope, status, detail)
