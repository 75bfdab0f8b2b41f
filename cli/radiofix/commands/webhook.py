"""`radiofix webhook`: the URLs that a site's alerts are posted to."""

from datetime import datetime
from typing import Annotated
from urllib.parse import urlsplit

import typer
from pydantic import ValidationError

from radiofix.options.store import SiteOptions
from radiofix_broker.commands import App
from radiofix_schemas.errors import RadiofixError, first_fault
from radiofix_schemas.webhooks import Endpoint
from radiofix_site.alerts import webhooks

app = App(help="Post alerts, and optionally events, to other systems.")

NameArgument = Annotated[str, typer.Argument(metavar="NAME", help="What to call it here.")]


@app.command()
def add(
    name: NameArgument,
    url: Annotated[str, typer.Argument(metavar="URL")],
    where: SiteOptions,
    events: Annotated[bool, typer.Option("--events", help="Post every event too.")] = False,
) -> None:
    """Add a webhook and print its secret, or change and enable one, which keeps its secret."""
    try:
        endpoint = Endpoint(name=name, url=url, events=events)
    except ValidationError as error:
        raise RadiofixError(first_fault(error)) from None
    with where.open() as store:
        secret = webhooks.set_webhook(store, endpoint)
    if secret:
        typer.echo("The secret that signs its posts, shown only now:", err=True)
    typer.echo(secret or f"Changed {name}.", err=not secret)


@app.command("list")
def list_(where: SiteOptions) -> None:
    """Show each webhook's host, what waits for it, and its last error."""
    with where.open(create=False) as store:
        reports = webhooks.webhook_reports(store)
    for one in reports:
        what = "alerts and events" if one.events else "alerts"
        state = f"{one.waiting:,} waiting"
        if one.disabled or one.copied:
            cause = "it came with another site's backup" if one.copied else "it answered 410 Gone"
            state = f"disabled, as {cause}; `radiofix webhook enable` turns it on"
        typer.echo(f"{one.name}: {what} to {urlsplit(one.url).hostname}; {state}")
        for time, text in ((one.delivered, "last delivery"), (one.failed, f"error: {one.error}")):
            if time:
                typer.echo(f"  {datetime.fromtimestamp(time).astimezone():%F %T}  {text}")
    if not reports:
        typer.echo("There are no webhooks; see `radiofix webhook add --help`.", err=True)


@app.command()
def enable(name: NameArgument, where: SiteOptions) -> None:
    """Turn on a webhook that came with another site's backup, or has answered 410 Gone."""
    with where.open(create=False) as store:
        was_off = webhooks.enable_webhook(store, name)
    typer.echo(f"Turned {name} on." if was_off else f"{name} is on already.")


@app.command("test")
def try_(name: NameArgument, where: SiteOptions) -> None:
    """Have a worker post a test, and say how that went."""
    with where.open(create=False) as store:
        webhooks.try_webhook(store, name)
    typer.echo(f"{name} took the test.")


@app.command()
def rotate(
    name: NameArgument,
    where: SiteOptions,
    hours: Annotated[
        float, typer.Option(min=0, max=720, help="For how long the old secret signs posts too.")
    ] = webhooks.OVERLAP_HOURS,
) -> None:
    """Give a webhook a new secret, and print it."""
    with where.open(create=False) as store:
        secret = webhooks.rotate_secret(store, name, hours)
    typer.echo(f"The new secret, shown only now. The old one signs too, for {hours:g} h:", err=True)
    typer.echo(secret)


@app.command()
def remove(name: NameArgument, where: SiteOptions) -> None:
    """Remove a webhook, and all that waits for it."""
    with where.open(create=False) as store:
        webhooks.remove_webhook(store, name)
    typer.echo(f"Removed {name}.")
