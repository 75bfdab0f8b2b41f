"""`radiofix relearn`: repair a running site's models now."""

from typing import Annotated

import typer

from radiofix.options.store import SiteOptions
from radiofix_schemas.errors import RadiofixError
from radiofix_schemas.frames import Kind


def relearn(
    where: SiteOptions,
    kind: Annotated[Kind | None, typer.Option(help="By default, both active models.")] = None,
) -> None:
    """Repair the model from the workers' sample of scans, even where that was rolled back."""
    from radiofix_estimator.relearning.wording import describe
    from radiofix_site.modelling.relearning import relearn_site
    from radiofix_store.tables.models import KINDS

    with where.open(create=False) as store:
        if not store.site_settings.get().relearn:
            raise RadiofixError(
                "the setting relearn is off, so no scans are kept to learn from",
                hint="run `radiofix settings relearn on`, or `report` to repair only when you ask",
            )
        for each in [kind] if kind else [one for one in KINDS if store.models.active(one)] or KINDS:
            outcome = relearn_site(store, each, asked=True)
            typer.echo("\n".join(describe(outcome)))
            if outcome.update:
                typer.echo(f"Model {outcome.update.id} is active for site {where.site}.")
