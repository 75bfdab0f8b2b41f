"""`radiofix watch`."""

import sys
from typing import Annotated

import typer

from radiofix_broker import Location, Subscriber
from radiofix_broker.commands import LinkOptions, stop_on_signal


def watch(
    link: LinkOptions,
    only: Annotated[
        list[str] | None, typer.Option(metavar="DEVICE", help="Show this device. May be repeated.")
    ] = None,
    json: Annotated[
        bool, typer.Option("--json", help="Write JSON Lines, as is done when piped.")
    ] = False,
    everything: Annotated[
        bool, typer.Option("--all", help="In JSON Lines, write states and events too.")
    ] = False,
) -> None:
    """Show where devices are: a live table, or a JSON line for each location when piped."""
    stop = stop_on_signal()
    address, site = link.address(), link.site
    with Subscriber(address, site=site, devices=only or (), wait=True) as subscriber:
        if sys.stdout.isatty() and not json:
            from radiofix.live_table import DeviceTable, show_live

            show_live(DeviceTable(f"Site {site} at {address}"), subscriber, stop)
            return
        typer.echo(f"Watching site {site} at {address}", err=True)
        while not stop.is_set():
            update = subscriber.get(0.2)
            if isinstance(update, Location):
                typer.echo(update.model_dump_json())
            elif update and everything:
                typer.echo(f'{{"{type(update).__name__.lower()}":{update.model_dump_json()}}}')
