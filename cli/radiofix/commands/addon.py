"""`radiofix addon`."""

import os
from typing import Annotated, Literal

import typer

from radiofix.options import servers
from radiofix.options.store import SiteOptions
from radiofix_broker.commands import stop_on_signal
from radiofix_schemas.errors import RadiofixError


def addon(
    where: SiteOptions,
    supervisor: Annotated[
        str, typer.Option(metavar="URL", help="The Supervisor's API.")
    ] = "http://supervisor",
    ingress_from: Annotated[
        str, typer.Option(metavar="ADDRESS", help="The only client that the dashboard serves.")
    ] = "172.30.32.2",
    bind: Annotated[
        str, typer.Option(metavar="ADDRESS", help="Where the dashboard listens.")
    ] = "0.0.0.0",  # noqa: S104 (within the add-on's container, which publishes no port)
    http_port: servers.HttpPortOption = 8099,
    backup: Annotated[
        Literal["begin", "end"] | None,
        typer.Option(help="Only prepare the running add-on's folder for a backup, or tidy it."),
    ] = None,
) -> None:
    """Run a site as Home Assistant's add-on, with its broker and in its sidebar."""
    from radiofix.hosting import hot_backup

    os.umask(0o077)  # where people are is private
    if backup:
        (hot_backup.begin if backup == "begin" else hot_backup.end)(where.file)
        return
    if not (token := os.environ.get("SUPERVISOR_TOKEN")):
        raise RadiofixError(
            "this is for Home Assistant's Supervisor to run",
            hint="elsewhere, run `radiofix up --broker URL --home-assistant`",
        )
    from radiofix.hosting import brokers
    from radiofix.hosting.ownership import owning
    from radiofix.hosting.page import ingress_page
    from radiofix.hosting.services import Services
    from radiofix.hosting.supervisor import find_broker
    from radiofix_broker.commands.running import stopping_on_signal

    with owning(where, lan=False), hot_backup.tidying(where.file):
        with stopping_on_signal() as stop:
            if not (address := find_broker(supervisor, token, stop)):
                return
        mqtt = brokers.users_own(address)
        page = ingress_page(bind, http_port, ingress_from)
        with where.open() as store, Services(stop := stop_on_signal(), store) as services:
            services.worker(address, where.url, servers.given(home_assistant=True), host=mqtt)
            services.dashboard(address, page)
            services.bridge(address)
            typer.echo(f"Site {where.site} is running, on the broker {address}.")
            stop.wait()
