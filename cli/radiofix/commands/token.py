"""`radiofix token`."""

import re
import time
from datetime import datetime, tzinfo
from typing import Annotated
from urllib.parse import quote

import typer

from radiofix.options.limits import LimitOption, limit_in_words, note_empty_groups
from radiofix.options.store import SiteOptions
from radiofix.options.times import moment
from radiofix_broker.commands import App
from radiofix_schemas.ingest import USE_OF_TOKEN, HttpSource
from radiofix_site.limited import limit_to
from radiofix_site.tokens import USE_WITH_ROLE, Token, TokenRole, Tokens

app = App(help="Issue and revoke the tokens with which machines call the API or post levels.")

NameArgument = Annotated[str, typer.Argument(metavar="NAME", help="A phone is tracked as this.")]


@app.command()
def add(
    name: NameArgument,
    where: SiteOptions,
    role: Annotated[
        TokenRole | None,
        typer.Option(help="In the API. A viewer looks, an editor also sets up; or only locate."),
    ] = None,
    source: Annotated[
        HttpSource | None,
        typer.Option(
            help="In place of a role: the format that it may post. By default, sightings."
        ),
    ] = None,
    group: LimitOption = None,
    expires: Annotated[
        str | None,
        typer.Option(metavar="TIME", help="In 90 days as 90d (s, m, h, d), or at an ISO time."),
    ] = None,
) -> None:
    """Issue a token, and print it."""
    source, groups = source or (None if role else "sightings"), limit_to(group or ())
    with where.open() as store:
        settings = store.site_settings.get()
        zone = settings.zone_info if settings.time_zone else None
        until = None if expires is None else _future(expires, zone)
        token = Tokens(store).issue(name, source, role=role, groups=groups, expires=until)
        note_empty_groups(store, groups)
    if source:
        path = f"/api/sites/{quote(where.site)}/ingest/{source}"
        typer.echo(f"Post to {path} on the dashboard. {USE_OF_TOKEN[source]}", err=True)
    else:
        typer.echo(f"{name} has the role {role}{limit_in_words(groups)}. {USE_WITH_ROLE}", err=True)
    typer.echo("The token, shown only now:", err=True)
    typer.echo(token)


@app.command("list")
def list_(where: SiteOptions) -> None:
    """Show each token's role or source, and its name."""
    with where.open(create=False) as store:
        tokens, zone = Tokens(store).all(), store.site_settings.get().zone_info
    for name, token in tokens.items():
        limits = limit_in_words(token.groups) + _expiry(token, zone)
        typer.echo(f"{token.role or token.source:13}  {name}{limits}")
    if not tokens:
        typer.echo("There are no tokens; issue one with `radiofix token add NAME`.", err=True)


@app.command()
def revoke(name: NameArgument, where: SiteOptions) -> None:
    """Revoke a token. It stops working at once."""
    with where.open(create=False) as store:
        Tokens(store).revoke(name)
    typer.echo(f"Revoked {name}.", err=True)


def _future(text: str, zone: tzinfo | None) -> float:
    """As `moment`, but a duration counts forwards."""
    try:
        given = moment(text, zone)
    except typer.BadParameter:
        raise typer.BadParameter(
            "give 90d (s, m, h, d), or an ISO time", None, None, "--expires"
        ) from None
    return 2 * time.time() - given if re.fullmatch(r"[\d.]+[smhd]", text) else given


def _expiry(token: Token, zone: tzinfo) -> str:
    if token.expires is None:
        return ""
    when = datetime.fromtimestamp(token.expires, zone).isoformat(timespec="minutes")
    return f", {'expired' if token.has_expired() else 'expires'} {when}"
