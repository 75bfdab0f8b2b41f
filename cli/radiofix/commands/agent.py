"""`radiofix agent`: the light agent's command, which here can also replay a file."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from radiofix.options.reading import ReadOptions
from radiofix_agent.commands.agent import AgentOptions
from radiofix_agent.commands.agent import agent as publish_scans
from radiofix_agent.commands.options import RadioOptions
from radiofix_broker.commands import LinkOptions, stop_on_signal
from radiofix_schemas.errors import RadiofixError

_replay_option = partial(typer.Option, rich_help_panel="Replay")


def agent(
    options: AgentOptions,
    link: LinkOptions,
    radio_options: RadioOptions,
    reading: ReadOptions,
    replay: Annotated[
        Path | None,
        _replay_option(
            metavar="FILE",
            help="Publish recorded scans: as the file's devices, or all as --device if given.",
        ),
    ] = None,
    speed: Annotated[
        float,
        _replay_option(metavar="TIMES", min=0, help="1 is real time; 0 is flat out."),
    ] = 1.0,
    max_rate: Annotated[
        float, _replay_option(metavar="SCANS", min=1, help="The most to send in a second.")
    ] = 500,
    device_per_scan: Annotated[
        bool, _replay_option("--device-per-scan", help="Send scan N as the device NAME-N.")
    ] = False,
) -> None:
    """Scan and publish until stopped, or replay recorded scans."""
    if replay is None:
        publish_scans(options, link, radio_options)
        return
    if radio_options.scanner or options.receiver:
        raise RadiofixError("--replay uses no radio: leave out --scanner and --receiver")

    from radiofix.replay import MAX_STATUSES, as_agents, paced, publish, schedule

    broker = link.address()
    scans = reading.scans(replay)
    if device_per_scan:
        devices = [f"{options.device or 'scan'}-{row + 1}" for row in range(len(scans))]
    else:
        own_name = link.name(options.device)
        devices = [options.device or recorded or own_name for recorded in scans.device]
    cues = schedule(scans, devices, link.site, options.interval)
    if device_per_scan or not 0 < len(agents := sorted({*devices})) <= MAX_STATUSES:
        agents = [options.device or "replay"]
    stop = stop_on_signal()
    with as_agents(agents, broker, link.site):
        sent = publish(paced(cues, speed, max_rate), broker, stop)
    typer.echo(f"Published {sent:,} of {len(scans):,} scans to {broker}.", err=True)
