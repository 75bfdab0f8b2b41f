"""Where devices have been."""

import re
from collections.abc import Iterator
from dataclasses import astuple, dataclass
from datetime import UTC, datetime
from itertools import islice
from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Query
from fastapi.responses import StreamingResponse

from radiofix_dashboard.api.dependencies import DashboardDep
from radiofix_schemas.limits import MAX_TIME
from radiofix_site.reports import exports
from radiofix_site.reports.playback import Playback, stored_playback

router = APIRouter(prefix="/history", tags=["History"])

LINES_AT_ONCE = 2_000  # each piece of a response costs a hop between threads
_MEDIA_TYPES = {"csv": "text/csv", "geojson": "application/geo+json"}

Time = Annotated[float, Query(ge=0, le=MAX_TIME)]


@dataclass
class _Range:
    device: str | None = None
    since: Time = 0.0
    until: Time = MAX_TIME


Range = Annotated[_Range, Depends()]


@router.get("/playback")
def get_playback(dashboard: DashboardDep, wanted: Range) -> Playback:
    """The smoothed tracks of one device or of all, and where they spent their time."""
    return stored_playback(dashboard.store, dashboard.models, *astuple(wanted))


@router.get("/{what}.{form}", response_class=StreamingResponse)
def export_history(
    dashboard: DashboardDep,
    wanted: Range,
    what: exports.Export,
    form: Literal["csv", "geojson"],
) -> StreamingResponse:
    """The tracks as they were published, the events, the stays or the totals, as a file."""
    lines = exports.export_history(dashboard.store, what, form, *astuple(wanted))
    return StreamingResponse(
        _joined(lines),
        media_type=_MEDIA_TYPES[form],
        headers={
            "Content-Disposition": f'attachment; filename="{_file_name(what, wanted)}.{form}"'
        },
    )


def _file_name(what: str, wanted: _Range) -> str:
    """Such as `tracks-cart-7-20260301T0900Z-20260301T1000Z`."""
    times = (time for time in (wanted.since, wanted.until) if 0 < time < MAX_TIME)
    stamps = (f"{datetime.fromtimestamp(time, UTC):%Y%m%dT%H%MZ}" for time in times)
    device = re.sub(r"[^\w-]+", "_", wanted.device or "", flags=re.ASCII)
    return "-".join(filter(None, [what, device, *stamps]))


def _joined(lines: Iterator[str]) -> Iterator[str]:
    while piece := "".join(islice(lines, LINES_AT_ONCE)):
        yield piece
