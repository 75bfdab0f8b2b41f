"""`radiofix model`: the models in a site's store."""

from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console
from rich.table import Table

from radiofix.options import DEFAULT_DATA_DIR, DataDirOption, StoreOption, open_site
from radiofix_broker.options import DEFAULT_SITE, SiteOption
from radiofix_schemas.frames import Kind

app = typer.Typer(
    help="Push, list and roll back the models that workers use.", no_args_is_help=True
)

IdArgument = Annotated[str, typer.Argument(metavar="ID", help="From `list`; its start is enough.")]


@app.command()
def push(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A file from `radiofix fit`.")],
    store: StoreOption = None,
    data_dir: DataDirOption = DEFAULT_DATA_DIR,
    site: SiteOption = DEFAULT_SITE,
) -> None:
    """Store a model and make it active. Running workers switch to it by themselves."""
    from radiofix_estimator.model import Model

    loaded = Model.load(model)
    with open_site(store, data_dir, site) as opened:
        opened.models.push(loaded)
    typer.echo(f"Model {loaded.id} is active for site {site}.")


@app.command("list")
def list_(
    as_json: Annotated[bool, typer.Option("--json", help="A JSON object for each.")] = False,
    store: StoreOption = None,
    data_dir: DataDirOption = DEFAULT_DATA_DIR,
    site: SiteOption = DEFAULT_SITE,
) -> None:
    """Show the stored models, the oldest first."""
    with open_site(store, data_dir, site) as opened:
        models = opened.models.all()
    if not models:
        typer.echo(f"Site {site} has no model yet: `radiofix model push MODEL`.", err=True)
    elif as_json:
        typer.echo("\n".join(facts.model_dump_json() for facts in models))
    else:
        table = Table("", "id", "kind", "pushed", "scans", "expected", box=None, pad_edge=False)
        for facts in models:
            expected = facts.summary.get("expected") or {}
            forms = {"mean": "{:.1f} m", "room_hit": "rooms {:.0%}"}
            table.add_row(
                "active" if facts.active else "",
                facts.id,
                facts.kind,
                f"{datetime.fromtimestamp(facts.pushed).astimezone():%Y-%m-%d %H:%M}",
                str(facts.summary.get("survey", {}).get("scans", "")),
                ", ".join(form.format(expected[k]) for k, form in forms.items() if k in expected),
            )
        Console(markup=False, highlight=False).print(table)


@app.command()
def rollback(
    kind: Annotated[Kind | None, typer.Option(help="By default, the kind changed last.")] = None,
    store: StoreOption = None,
    data_dir: DataDirOption = DEFAULT_DATA_DIR,
    site: SiteOption = DEFAULT_SITE,
) -> None:
    """Go back to the model that was active before."""
    with open_site(store, data_dir, site) as opened:
        typer.echo(f"Model {opened.models.rollback(kind).id} is active again for site {site}.")


@app.command()
def activate(
    model: IdArgument,
    store: StoreOption = None,
    data_dir: DataDirOption = DEFAULT_DATA_DIR,
    site: SiteOption = DEFAULT_SITE,
) -> None:
    """Make a stored model active."""
    with open_site(store, data_dir, site) as opened:
        typer.echo(f"Model {opened.models.activate(model).id} is active for site {site}.")


@app.command()
def pull(
    output: Annotated[Path, typer.Option("--output", "-o", metavar="MODEL", help="The file.")],
    kind: Annotated[Kind, typer.Option(help="Which of the two active models.")] = "scan",
    store: StoreOption = None,
    data_dir: DataDirOption = DEFAULT_DATA_DIR,
    site: SiteOption = DEFAULT_SITE,
) -> None:
    """Write the active model to a file, for `radiofix locate` and `radiofix here`."""
    from radiofix_store import StoreError

    with open_site(store, data_dir, site) as opened:
        if not (active := opened.models.active(kind)):
            raise StoreError(f"site {site} has no active model of the kind {kind}")
        output.write_bytes(opened.models.file(active))
    typer.echo(f"Wrote model {active} to {output}.")


@app.command()
def remove(
    model: IdArgument,
    store: StoreOption = None,
    data_dir: DataDirOption = DEFAULT_DATA_DIR,
    site: SiteOption = DEFAULT_SITE,
) -> None:
    """Delete a model that is not active."""
    with open_site(store, data_dir, site) as opened:
        typer.echo(f"Removed model {opened.models.remove(model).id}.")
