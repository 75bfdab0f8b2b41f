"""Fitting, comparing, activating and rolling back models."""

from fastapi import APIRouter
from pydantic import BaseModel, Field

from radiofix_dashboard.api.dependencies import EDITORS, Shared
from radiofix_dashboard.jobs import Job, Progress
from radiofix_schemas.frames import Kind
from radiofix_store import ModelFacts
from radiofix_store.models import KINDS

router = APIRouter(prefix="/models", tags=["Models"], dependencies=EDITORS)


class StoredModels(BaseModel):
    """A site's models."""

    models: list[ModelFacts] = Field(description="The newest first")
    activations: dict[Kind, list[str]] = Field(
        description="The active model, then those that rollbacks would bring back"
    )


class Comparison(BaseModel):
    """A new model against the active one, on the same held-out scans."""

    model: str
    active: bool
    before: dict[str, float] | None
    after: dict[str, float] | None
    basis: str
    verdict: str
    worse: bool


@router.get("")
def list_models(dashboard: Shared) -> StoredModels:
    """Every stored model."""
    models = dashboard.store.models
    return StoredModels(
        models=models.all()[::-1], activations={kind: models.activations(kind) for kind in KINDS}
    )


@router.post("/refit", status_code=202)
def start_refit(dashboard: Shared, kind: Kind = "scan") -> Job:
    """Fit the stored survey, and store the model. Only a site's first is activated unasked.

    The job's result compares it with the active model.
    """

    def work(progress: Progress) -> Comparison:
        from radiofix_estimator.evaluation.comparison import refit

        store, active = dashboard.store, dashboard.active_models().get(kind)
        fitted = refit(store.surveys.scans(kind), active, kind=kind, progress=progress)
        progress("Saving", 1.0)
        store.models.push(fitted.model, activate=store.models.active(kind) is None)
        return Comparison(
            model=fitted.model.id,
            active=store.models.active(kind) == fitted.model.id,
            before=fitted.before,
            after=fitted.after,
            basis=fitted.basis,
            verdict=fitted.verdict,
            worse=bool(fitted.objections),
        )

    return dashboard.jobs.start("a fit", work)


@router.post("/rollback")
def roll_back(dashboard: Shared, kind: Kind = "scan") -> ModelFacts:
    """Go back to the model that was active before."""
    return dashboard.store.models.rollback(kind)


@router.post("/{model_id}/activate")
def activate(model_id: str, dashboard: Shared) -> ModelFacts:
    """Have workers use a stored model."""
    return dashboard.store.models.activate(model_id)
