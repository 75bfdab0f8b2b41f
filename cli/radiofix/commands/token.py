"""`radiofix token`."""

from typing import Annotated
from urllib.parse import quote

import typer

from radiofix.options.store import SiteOptions
from radiofix_broker.commands import App
from radiofix_schemas.ingest import USE_OF_TOKEN, HttpSource
from radiofix_site.tokens import Tokens

app = App(help="Issue and revoke the tokens for posting levels by HTTP.")

NameArgument = Annotated[str, typer.Argument(metavar="NAME", help="A phone is tracked as this.")]


@app.command()
def add(
    name: NameArgument,
    where: SiteOptions,
    source: Annotated[HttpSource, typer.Option(help="The format that it may post.")] = "sightings",
) -> None:
    """Issue a token, and print it."""
    with where.open() as store:
        token = Tokens(store).issue(name, source)
    path = f"/api/sites/{quote(where.site)}/ingest/{source}"
    typer.echo(f"Post to {path} on the dashboard. {USE_OF_TOKEN[source]}", err=True)
    typer.echo("The token, shown only now:", err=True)
    typer.echo(token)


@app.command("list")
def list_(where: SiteOptions) -> None:
    """Show each token's source and name."""
    with where.open(create=False) as store:
        tokens = Tokens(store).all()
    for name, token in tokens.items():
        typer.echo(f"{token.source:13}  {name}")
    if not tokens:
        typer.echo("There are no tokens, so the endpoint is closed.", err=True)


@app.command()
def revoke(name: NameArgument, where: SiteOptions) -> None:
    """Revoke a token. It stops working at once."""
    with where.open(create=False) as store:
        Tokens(store).revoke(name)
    typer.echo(f"Revoked {name}.", err=True)
