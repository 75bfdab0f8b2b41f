"""Whether the site's parts and its model are in order."""

import time
from typing import Literal

from fastapi import APIRouter
from pydantic import BaseModel, Field

from radiofix_broker.mqtt import clear_retained
from radiofix_dashboard.api.dependencies import EDITORS, DashboardDep
from radiofix_schemas.frames import Kind
from radiofix_schemas.liveness import Condition
from radiofix_schemas.messages import Status
from radiofix_schemas.names import Name, transmitter_id
from radiofix_schemas.topics import STATUS_CHANNELS, topic
from radiofix_site.health.findings import Severity
from radiofix_site.health.parts import read_parts
from radiofix_site.modelling.transmitters import transmitter_report
from radiofix_store import ModelFacts

router = APIRouter(prefix="/health", tags=["Health"])


class Part(Status):
    """One agent, receiver, bridge or worker."""

    kind: str
    name: str
    condition: Condition
    reported: float | None = Field(description="When it last reported or went offline")
    aliases: dict[str, str] | None = Field(default=None, exclude=True)


class Finding(BaseModel):
    """Something that is amiss, or worth knowing."""

    code: str = Field(description="It never changes, so a program can rely on it")
    severity: Severity
    cause: str
    fix: str


class Health(BaseModel):
    """The findings; the workers, agents, receivers and bridges; and the active models."""

    findings: list[Finding] = Field(description="The worst first")
    parts: list[Part]
    models: list[ModelFacts]
    concerns: list[str] = Field(description="The faults and warnings, each as one text")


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
    """What is amiss, as `radiofix doctor` finds it, and what each part last reported."""
    now, store, models = time.time(), dashboard.store, dashboard.models.all()
    parts = read_parts(store, dashboard.feed.statuses.of, now)
    found = dashboard.feed.checker.check(models, parts, now)
    return Health(
        findings=[Finding(**one._asdict(), severity=one.severity) for one in found],
        parts=[
            Part(kind=kind, name=name, condition=condition, reported=reported, **dict(status))
            for kind, own in parts.items()
            for name, status, condition, reported, _ in own.values()
        ],
        models=[store.models.find(model.id) for model in models.values()],
        concerns=[str(one) for one in found if one.severity != "note"],
    )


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
