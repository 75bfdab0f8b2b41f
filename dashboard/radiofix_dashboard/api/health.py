"""Whether the site's parts and its model are in order."""

import time

from fastapi import APIRouter
from pydantic import BaseModel

from radiofix_dashboard.api.dependencies import Shared
from radiofix_dashboard.live.statuses import CHANNELS, Part
from radiofix_schemas.frames import Kind
from radiofix_store import ModelFacts

router = APIRouter(prefix="/health", tags=["Health"])

SILENT_SECONDS = 120.0  # for a receiver that sends no status, and is known by its reports alone


class Health(BaseModel):
    """The workers, agents, receivers and bridges, and the active models."""

    parts: list[Part]
    models: list[ModelFacts]


class Transmitters(BaseModel):
    """How recent scans differ from a model's survey. For tags, these are the receivers."""

    kind: Kind
    known: int
    sampled: int
    changes: list[dict[str, str]]
    caveat: str | None


@router.get("")
def get_health(dashboard: Shared) -> Health:
    """What each part last reported."""
    now, store = time.time(), dashboard.store
    parts = [part for of in CHANNELS for part in dashboard.feed.statuses.parts(of, now)]
    named = {part.name.lower() for part in parts if part.kind == "receiver"}
    parts += [
        Part(
            kind="receiver",
            name=name,
            online=True,
            condition="working" if now - reported < SILENT_SECONDS else "silent",
            reported=reported,
        )
        for name, reported in sorted(store.health.receivers().items())
        if name.lower() not in named
    ]
    return Health(parts=parts, models=[facts for facts in store.models.all() if facts.active])


@router.get("/transmitters")
def get_transmitters(dashboard: Shared) -> list[Transmitters]:
    """For each active model, the transmitters that have vanished, appeared or shifted."""
    from radiofix_estimator.diagnostics.drift import drift

    reports = []
    for kind, model in dashboard.active_models().items():
        sample = dashboard.store.health.sample(kind)
        changes, caveat = drift(model, sample)
        reports.append(
            Transmitters(
                kind=kind,
                known=len(model.transmitters),
                sampled=len(sample),
                changes=[change._asdict() for change in changes],
                caveat=caveat,
            )
        )
    return reports
