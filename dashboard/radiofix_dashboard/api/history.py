"""Where devices have been."""

from collections.abc import Iterator
from dataclasses import astuple, dataclass
from itertools import islice
from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Query
from fastapi.responses import StreamingResponse

from radiofix_dashboard.api.dependencies import DashboardDep
from radiofix_schemas.limits import MAX_TIME
from radiofix_site import exports
from radiofix_site.playback import Playback, play_back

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
    store, models = dashboard.store, dashboard.models.all()
    tags = set(store.enrolment.names().values())

    def learnt(device: str) -> dict[str, float]:
        model = models.get("heard" if device in tags else "scan")
        return model.tracking if model else {}

    return play_back(store.history.points(*astuple(wanted)), learnt, store.site.get())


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
        headers={"Content-Disposition": f'attachment; filename="{what}.{form}"'},
    )


def _joined(lines: Iterator[str]) -> Iterator[str]:
    while piece := "".join(islice(lines, LINES_AT_ONCE)):
        yield piece
