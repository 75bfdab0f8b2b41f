"""What `up` and `surveys refit` say about fitting a site."""

import typer

from radiofix.output import progress_bar
from radiofix_estimator.core.scans import Scans
from radiofix_estimator.model.summary import describe
from radiofix_schemas.frames import Kind
from radiofix_site.modelling.earth import in_site_frame
from radiofix_site.modelling.fitting import Fitted, adopt_survey
from radiofix_store import Store


def fit_survey_file(store: Store, survey: Scans, kind: Kind) -> bool:
    """Adopt the survey, and say what became of it. Return whether it was new."""
    with progress_bar() as progress:
        fitted = adopt_survey(store, in_site_frame(store, survey, "the survey"), kind, progress)
    lines = ["The survey is unchanged since the last start, so it is not fitted."]
    if fitted:
        lines = [*describe(fitted.model), outcome(fitted)]
    typer.echo("\n".join(lines), err=True)
    return bool(fitted)


def outcome(fitted: Fitted) -> str:
    """Whether a fitted model has gone live and, if not, why."""
    name, comparison = fitted.model.id, fitted.comparison
    verdicts = [comparison.verdict] if comparison.before or comparison.objections else []
    said = "".join(f"{line}\n" for line in (*fitted.notes, *verdicts))
    if fitted.active:
        return f"{said}Model {name} is now active."
    return f"{said}The active model stays. To replace it, run `radiofix model activate {name}`."
