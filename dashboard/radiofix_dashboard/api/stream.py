"""The live stream."""

import asyncio
import time
from collections.abc import AsyncIterator

from fastapi import APIRouter
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, Field

from radiofix_broker.client.live_cache import Changes, Marker
from radiofix_dashboard.api.dependencies import Credentials, Shown, running
from radiofix_dashboard.dashboard import Dashboard
from radiofix_dashboard.feed import BackendHealth
from radiofix_schemas.messages import Estimate, Event
from radiofix_site.limited import Limit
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
async def stream(shown: Shown) -> _EventStream:
    """Server-sent events, each a frame: up to four a second, and at least one every two seconds.

    A reader that falls behind skips to the latest positions.
    """
    events = (f"data: {frame.model_dump_json()}\n\n" async for frame in _frames(shown))
    return _EventStream(events, headers={"X-Accel-Buffering": "no"})


async def _frames(shown: Credentials) -> AsyncIterator[Frame]:
    """Rights are checked for each frame, after its contents are read."""
    dashboard, cursor, next_heartbeat = running(shown.request), 0, 0.0
    before: Limit | None = None
    while not dashboard.stop.is_set():
        changes, heartbeat = dashboard.feed.cache.since(cursor), time.monotonic() >= next_heartbeat
        if heartbeat or changes.whole or changes.markers or changes.events:
            allowed, limit = await run_in_threadpool(_rights, shown)
            if not allowed:
                return
            if limit and before and limit.membership is not before.membership:
                changes = dashboard.feed.cache.since(0)  # a device may have left or joined
            frame, before = _frame(dashboard, changes, limit), limit
            if heartbeat or frame.whole or frame.devices or frame.events:
                next_heartbeat = time.monotonic() + HEARTBEAT_SECONDS
                yield frame
        cursor = changes.cursor
        await asyncio.sleep(FRAME_SECONDS)


def _frame(dashboard: Dashboard, changes: Changes, limit: Limit | None) -> Frame:
    _, whole, devices, events = changes
    truth = dashboard.truth() if dashboard.truth else None
    if limit:
        devices = [marker for marker in devices if limit.shows(marker.device)]
        events = [event for event in events if limit.shows(event.device)]
        truth = truth and limit.among(truth)
    return Frame(
        now=time.time(),
        whole=whole,
        devices=devices,
        events=events,
        outlook=dashboard.feed.health,
        truth=truth,
    )


def _rights(shown: Credentials) -> tuple[bool, Limit | None]:
    """Whether the login or token still holds, and its limit. Not while the store cannot say."""
    try:
        visitor = shown.visitor()
        return visitor is not None, running(shown.request).limit(visitor.groups if visitor else ())
    except StoreError:
        return False, None
