"""`scan`: show what the radio hears."""

import threading
from typing import Annotated

import typer

from radiofix_agent.commands.options import DEFAULT_INTERVAL, RadioOptions
from radiofix_schemas.frames import ScanFrame


def scan(
    radio_options: RadioOptions,
    *,
    as_json: Annotated[bool, typer.Option("--json", help="Print the frame as JSON.")] = False,
) -> None:
    """Scan once, and show what an agent would send. Nothing is sent."""
    with radio_options.open(DEFAULT_INTERVAL, threading.Event()) as radio:
        t, rssi, *_ = radio.scan()
    if as_json:
        typer.echo(ScanFrame(t=t, rssi=rssi).model_dump_json(exclude_none=True))
        return
    for transmitter, dbm in rssi.items():
        typer.echo(f"{dbm:4.0f} dBm  {transmitter}")
    typer.echo(f"Transmitters heard through {radio.name}: {len(rssi)}", err=True)
