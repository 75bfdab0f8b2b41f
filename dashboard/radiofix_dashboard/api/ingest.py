"""Taking levels from other systems and from phones, which have tokens in place of logins."""

from typing import Annotated

from fastapi import APIRouter, Header, HTTPException, Query, Request
from fastapi.concurrency import run_in_threadpool

from radiofix_dashboard.api.dependencies import DashboardDep, known_site, takes
from radiofix_schemas.ingest import MAX_MESSAGE_BYTES, HttpSource, Receipt

router = APIRouter(prefix="/api/sites/{site}/ingest", tags=["Ingest"])

REQUESTS_PER_SECOND = 500  # for each token


@router.post(
    "/{source}",
    max_body_size=MAX_MESSAGE_BYTES,
    openapi_extra=takes("application/json", {"type": "object"}),
)
async def post_levels(
    site: str,
    source: HttpSource,
    request: Request,
    dashboard: DashboardDep,
    authorization: Annotated[str, Header(description="Bearer TOKEN")] = "",
    x_mist_signature_v2: Annotated[str, Header()] = "",
    token: Annotated[str, Query(description="For Sensor Logger alone")] = "",
) -> Receipt:
    """Pass on a batch of sightings, one of Mist's webhooks, or a push from Sensor Logger."""
    tokens = dashboard.tokens
    if not await run_in_threadpool(tokens.any_for, source):
        raise HTTPException(401, "this endpoint is closed until a token is issued for it")
    if source == "mist":
        sender = await run_in_threadpool(tokens.signer, await request.body(), x_mist_signature_v2)
    else:
        scheme, _, bearer = authorization.partition(" ")
        given = bearer if scheme.lower() == "bearer" else token * (source == "sensor-logger")
        sender = await run_in_threadpool(tokens.holder, source, given.strip())
    if sender is None:
        raise HTTPException(401, "the token or signature is wrong, or has expired")
    await known_site(site, dashboard)
    dashboard.rates.check(sender, REQUESTS_PER_SECOND, "; send larger batches")
    receipt = await run_in_threadpool(dashboard.ingest, source, sender, await request.body())
    if receipt.skipped and not receipt.taken:
        raise HTTPException(422, f"nothing was taken, as {next(iter(receipt.skipped))}")
    return receipt
