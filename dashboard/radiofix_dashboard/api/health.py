"""Whether the site's parts and its model are in order."""

import time
from typing import Literal

from fastapi import APIRouter
from pydantic import BaseModel, Field

from radiofix_broker.mqtt import clear_retained
from radiofix_dashboard.api.dependencies import EDITORS, DashboardDep
from radiofix_schemas.frames import Kind
from radiofix_schemas.liveness import Condition, condition, deaf_receivers
from radiofix_schemas.messages import Status
from radiofix_schemas.names import Name, transmitter_id
from radiofix_schemas.topics import STATUS_CHANNELS, topic
from radiofix_site.concerns import concerns
from radiofix_site.modelling.transmitters import transmitter_report
from radiofix_store import ModelFacts

router = APIRouter(prefix="/health", tags=["Health"])


class Part(Status):
    """One agent, receiver, bridge or worker."""

    kind: str
    name: str
    condition: Condition
    reported: float | None = Field(description="When it last reported or went offline")


class Health(BaseModel):
    """The workers, agents, receivers and bridges, and the active models."""

    parts: list[Part]
    models: list[ModelFacts]
    concerns: list[str] = Field(description="About history, and agents that share a name")


class Transmitters(BaseModel):
    """How recent scans differ from a model's survey. For tags, these are the receivers."""

    kind: Kind
    known: int
    sampled: int
    changes: list[dict[str, str]] = Field(description="Those that are not repaired")
    repaired: list[dict[str, str]] = Field(description="Since the survey")
    needs_survey: list[str] = Field(description="Rooms and parts of floors")
    caveat: str | None


@router.get("")
def get_health(dashboard: DashboardDep) -> Health:
    """What each part last reported."""
    now, store = time.time(), dashboard.store
    parts, seen = [], store.health.parts()
    deaf = deaf_receivers(dashboard.feed.statuses.of("status/worker").values(), now)
    for channel in STATUS_CHANNELS:
        kind, heartbeats = channel.removeprefix("status/"), dashboard.feed.statuses.of(channel)
        reports = store.health.receivers() if kind == "receiver" else {}
        last = {name: one.t for (own, name), one in seen.items() if own == kind}
        for key in sorted({*heartbeats, *reports, *last}):
            name, status, at = heartbeats.get(key) or (key, Status(online=key in reports), None)
            is_deaf = kind == "receiver" and key in deaf
            state = condition(heartbeats.get(key), now, reports.get(key, 0.0), deaf=is_deaf)
            state = "offline" if state == "silent" and not status.online else state
            at = max(filter(None, (at, reports.get(key), last.get(key))), default=None)
            at = reports.get(key) if state == "deaf" else at  # its status goes on being renewed
            parts.append(Part(kind=kind, name=name, condition=state, reported=at, **dict(status)))
    serving = [store.models.find(model.id) for model in dashboard.models.all().values()]
    return Health(parts=parts, models=serving, concerns=[one.text for one in concerns(store)])


@router.delete("/part", status_code=204, dependencies=EDITORS)
def retire_part(
    kind: Literal["agent", "receiver", "bridge"], name: Name, dashboard: DashboardDep
) -> None:
    """Take a part that is gone for good off the list. A receiver loses its room."""
    store, key = dashboard.store, transmitter_id(name) if kind == "receiver" else name
    channel = next(one for one in STATUS_CHANNELS if one.endswith(kind))
    clear_retained(dashboard.broker, [topic(store.site_name, channel, name)])
    dashboard.feed.statuses.remove(channel, key)
    store.health.note_parts({(kind, key): None})
    if kind == "receiver":
        store.health.note_receivers({key: None})
        store.receiver_rooms.reset(key)


@router.get("/transmitters")
def get_transmitters(dashboard: DashboardDep) -> list[Transmitters]:
    """For each active model, the transmitters that have changed, and what was done about them."""
    reports, store = [], dashboard.store
    for kind, model in dashboard.models.all().items():
        repaired, found = transmitter_report(store, store.models.find(model.id))
        reports.append(
            Transmitters(
                kind=kind,
                known=len(model.transmitters),
                sampled=found.sampled,
                changes=[change._asdict() for change in found.unrepaired],
                repaired=[change._asdict() for change in repaired],
                needs_survey=found.needs_survey,
                caveat=found.caveat,
            )
        )
    return reports
