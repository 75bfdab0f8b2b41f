"""The live stream."""

import asyncio
import time
from collections.abc import AsyncIterator

from fastapi import APIRouter
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, Field

from radiofix_broker.client.live_cache import Marker
from radiofix_dashboard.api.dependencies import DashboardDep, Token, identify
from radiofix_dashboard.dashboard import Dashboard
from radiofix_dashboard.feed import BackendHealth
from radiofix_schemas.messages import Estimate, Event
from radiofix_store import StoreError

router = APIRouter(tags=["Live"])

FRAME_SECONDS = 0.25
HEARTBEAT_SECONDS = 2.0


class Frame(BaseModel):
    """What has changed since the last frame."""

    now: float = Field(description="The server's clock")
    whole: bool = Field(description="It holds everything: drop what you had")
    devices: list[Marker]
    events: list[Event]
    outlook: BackendHealth
    truth: dict[str, Estimate] | None = Field(description="True positions, in a simulation")


class _EventStream(StreamingResponse):
    """Replaces FastAPI's SSE response, which buffers for a stalled reader and logs its exit."""

    media_type = "text/event-stream"


@router.get("/stream", response_class=_EventStream, responses={200: {"model": Frame}})
async def stream(dashboard: DashboardDep, token: Token) -> _EventStream:
    """Server-sent events, each a frame: up to four a second, and at least one every two seconds.

    A reader that falls behind skips to the latest positions.
    """
    events = (f"data: {frame.model_dump_json()}\n\n" async for frame in _frames(dashboard, token))
    return _EventStream(events, headers={"X-Accel-Buffering": "no"})


async def _frames(dashboard: Dashboard, token: str | None) -> AsyncIterator[Frame]:
    cursor, next_heartbeat = 0, 0.0
    while not dashboard.stop.is_set():
        heartbeat = time.monotonic() >= next_heartbeat
        if heartbeat:
            next_heartbeat = time.monotonic() + HEARTBEAT_SECONDS
            if not await run_in_threadpool(_is_authorised, dashboard, token):
                return
        cursor, whole, devices, events = dashboard.feed.cache.since(cursor)
        if heartbeat or whole or devices or events:
            yield Frame(
                now=time.time(),
                whole=whole,
                devices=devices,
                events=events,
                outlook=dashboard.feed.health,
                truth=dashboard.truth() if dashboard.truth else None,
            )
        await asyncio.sleep(FRAME_SECONDS)


def _is_authorised(dashboard: Dashboard, token: str | None) -> bool:
    """Whether the login still holds. False while the store is down and cannot say."""
    try:
        return identify(dashboard, token) is not None
    except StoreError:
        return False
