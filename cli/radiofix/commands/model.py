"""`radiofix model`: the models in a site's store."""

from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console
from rich.table import Table

from radiofix.options.store import SiteOptions
from radiofix_broker.commands import App
from radiofix_schemas.changes import in_order, tally
from radiofix_schemas.errors import RadiofixError
from radiofix_schemas.frames import Kind

app = App(help="Push, list and roll back the models that workers use.")

IdArgument = Annotated[str, typer.Argument(metavar="ID", help="From `list`; its start is enough.")]


@app.command()
def push(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A file from `radiofix fit`.")],
    where: SiteOptions,
) -> None:
    """Store a model and make it active. Running workers switch to it by themselves."""
    from radiofix_estimator.model import Model
    from radiofix_site.modelling.earth import push_model

    loaded = Model.load(model)
    with where.open() as store:
        push_model(store, loaded)
    typer.echo(f"Model {loaded.id} is active for site {where.site}.")


@app.command("list")
def list_(
    where: SiteOptions,
    as_json: Annotated[bool, typer.Option("--json", help="A JSON object for each.")] = False,
) -> None:
    """Show the stored models, the oldest first."""
    with where.open() as store:
        models = store.models.all()
    if not models:
        typer.echo(f"Site {where.site} has no model yet: `radiofix model push MODEL`.", err=True)
    elif as_json:
        typer.echo("\n".join(facts.model_dump_json() for facts in models))
    else:
        table = Table(
            "", "id", "kind", "pushed", "scans", "expected or changed", box=None, pad_edge=False
        )
        for facts in models:
            expected = facts.summary.get("expected") or {}
            forms = {"mean": "{:.1f} m", "room_hit": "rooms {:.0%}"}
            table.add_row(
                "active" if facts.active else "",
                facts.id,
                facts.kind,
                f"{datetime.fromtimestamp(facts.pushed).astimezone():%Y-%m-%d %H:%M}",
                str(facts.summary.get("survey", {}).get("scans", "")),
                tally(facts.reasons())
                or ("calibrated" if "update" in facts.summary else "")
                or ", ".join(f.format(expected[k]) for k, f in forms.items() if k in expected),
            )
        Console(markup=False, highlight=False).print(table)


@app.command()
def show(model: IdArgument, where: SiteOptions) -> None:
    """Say why a model was made, and which transmitters are not as its survey found them."""
    with where.open() as store:
        facts = store.models.find(model)
    reasons = facts.reasons()
    if "update" in facts.summary:
        made = "an automatic update" if facts.automatic else "an update"
        typer.echo(f"Model {facts.id} is {made}. {facts.summary['update']['basis']}")
        for change in reasons:
            typer.echo(f"  {change}")
    elif "calibration" in facts.summary:
        typer.echo(
            f"Model {facts.id} follows from where its radios are, and is not calibrated yet."
        )
    elif guessed := facts.summary.get("receivers", {}).get("unsurveyed"):
        typer.echo(f"Model {facts.id} knows these rooms by their receivers: {', '.join(guessed)}.")
    else:
        typer.echo(f"Model {facts.id} is a fit of a survey.")
    if earlier := in_order(facts.repairs() - set(reasons)):
        typer.echo("\n".join(["Earlier repairs:", *(f"  {change}" for change in earlier)]))


@app.command()
def rollback(
    where: SiteOptions,
    kind: Annotated[Kind | None, typer.Option(help="By default, the kind changed last.")] = None,
) -> None:
    """Go back to the model that was active before."""
    with where.open() as store:
        typer.echo(f"Model {store.models.rollback(kind).id} is active again for site {where.site}.")


@app.command()
def activate(model: IdArgument, where: SiteOptions) -> None:
    """Make a stored model active."""
    with where.open() as store:
        typer.echo(f"Model {store.models.activate(model).id} is active for site {where.site}.")


@app.command()
def pull(
    output: Annotated[Path, typer.Option("--output", "-o", metavar="MODEL", help="The file.")],
    where: SiteOptions,
    kind: Annotated[
        Kind | None, typer.Option(help="Which active model. By default the only one, or else scan.")
    ] = None,
) -> None:
    """Write the active model to a file, for `radiofix locate` and `radiofix here`."""
    from radiofix_site.modelling.models import ActiveModels

    with where.open() as store:
        get = ActiveModels(store).portable
        if not (active := get(kind) if kind else get("scan") or get("heard")):
            of_kind = f" of the kind {kind}" if kind else ""
            raise RadiofixError(f"site {where.site} has no active model{of_kind}")
        output.write_bytes(active.to_bytes())
    typer.echo(f"Wrote model {active.id} to {output}.")


@app.command()
def remove(model: IdArgument, where: SiteOptions) -> None:
    """Delete a model that is not active."""
    with where.open() as store:
        typer.echo(f"Removed model {store.models.remove(model).id}.")
