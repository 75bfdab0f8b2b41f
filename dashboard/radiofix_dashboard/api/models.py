"""Fitting, comparing, activating and rolling back models."""

from collections.abc import Sequence
from dataclasses import asdict

from fastapi import APIRouter
from pydantic import BaseModel, Field

from radiofix_dashboard.api.dependencies import EDITORS, DashboardDep
from radiofix_dashboard.dashboard import Dashboard
from radiofix_schemas.frames import Kind
from radiofix_schemas.progress import Progress
from radiofix_site.jobs import Job
from radiofix_store import ModelFacts
from radiofix_store.tables.models import KINDS

router = APIRouter(prefix="/models", tags=["Models"], dependencies=EDITORS)


class StoredModels(BaseModel):
    """A site's models."""

    models: list[ModelFacts] = Field(description="The newest first")
    activations: dict[Kind, list[str]] = Field(
        description="The active model, then those that rollbacks would bring back"
    )


class Comparison(BaseModel):
    """A new model against the active one, on the same held-out scans.

    A model's own accuracy is the `expected` of its summary, which allows for noisier scans.
    """

    model: str
    active: bool
    before: dict[str, float] | None
    after: dict[str, float] | None
    basis: str
    verdict: str
    worse: bool = Field(description="Whether a figure has got worse, which the verdict gives")


@router.get("")
def list_models(dashboard: DashboardDep) -> StoredModels:
    """Every stored model."""
    models = dashboard.store.models
    return StoredModels(
        models=models.all()[::-1], activations={kind: models.activations(kind) for kind in KINDS}
    )


@router.post("/refit", status_code=202)
def start_refit(dashboard: DashboardDep, kind: Kind = "scan") -> Job:
    """Fit the stored survey, and activate the model unless it may be worse than the active one.

    The job's result compares the two.
    """
    return start_fit(dashboard, [kind])


def start_fit(dashboard: Dashboard, kinds: Sequence[Kind], *, force: bool = False) -> Job:
    """Fit each kind in turn. The result is that of the last."""

    def work(progress: Progress) -> Comparison:
        from radiofix_site.modelling.fitting import refit

        fits = [refit(dashboard.store, one, force=force, progress=progress) for one in kinds]
        model, found, active, notes = fits[-1]
        outcome = {"model": model.id, "active": active}
        texts = {"verdict": found.verdict, "basis": " ".join([found.basis, *notes])}
        return Comparison.model_validate(asdict(found) | outcome | texts)

    return dashboard.jobs.start("fit", "a fit", work, kind=kinds[-1], renaming=force)


@router.post("/rollback")
def roll_back(
    dashboard: DashboardDep, kind: Kind = "scan", active: str | None = None
) -> ModelFacts:
    """Go back to the model that was active before; with `active`, only from that model."""
    return dashboard.store.models.rollback(kind, active)


@router.post("/{model_id}/activate")
def activate(model_id: str, dashboard: DashboardDep) -> ModelFacts:
    """Have workers use a stored model."""
    return dashboard.store.models.activate(model_id)
