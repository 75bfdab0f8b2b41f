"""`radiofix here`: private mode."""

import sys
import time
from contextlib import nullcontext
from itertools import islice
from pathlib import Path
from typing import Annotated

import typer

from radiofix.private import Share, as_json, as_text, follow, shared_part
from radiofix_agent.agent import Agent
from radiofix_agent.commands.options import (
    DEFAULT_INTERVAL,
    DeviceOption,
    IntervalOption,
    RadioOptions,
)
from radiofix_broker.commands import LinkOptions, stop_on_signal
from radiofix_schemas.errors import RadiofixError


def here(
    model_file: Annotated[Path, typer.Argument(metavar="MODEL", help="From `radiofix fit`.")],
    radio_options: RadioOptions,
    link: LinkOptions,
    site_file: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The site's rooms and walls.")
    ] = None,
    count: Annotated[
        int | None, typer.Option("--scans", metavar="N", min=1, help="Stop after this many.")
    ] = None,
    interval: IntervalOption = DEFAULT_INTERVAL,
    json_lines: Annotated[
        bool, typer.Option("--json", help="Print JSON Lines, as when piped.")
    ] = False,
    share: Annotated[
        Share | None, typer.Option(help="Tell the site this much. Scans are never sent.")
    ] = None,
    device: DeviceOption = None,
) -> None:
    """Track this device from a local model. Without --share it opens no connection."""
    from radiofix_estimator.model import Model
    from radiofix_estimator.tracking.locator import Locator
    from radiofix_estimator.training.layouts import read_site_of

    model = Model.load(model_file)
    if model.kind != "scan":
        raise RadiofixError(f"{model_file} is for tags that receivers hear, not devices that scan")
    if share == "room" and not (model.rooms or site_file):
        raise RadiofixError("the survey names no rooms to share: draw them in a --site-file")
    locator = Locator(model, read_site_of(model, site_file))
    agent = Agent(link.address(), link.site, link.name(device), channel="fix") if share else None
    with radio_options.open(interval, stop_on_signal()) as radio, agent or nullcontext():
        for t, fix in follow(locator, islice(radio.scans(), count)):
            if json_lines or not sys.stdout.isatty():
                typer.echo(as_json(t, fix))
            else:
                typer.echo(f"{time.strftime('%H:%M:%S')} {as_text(fix)}")
            if agent and share and (frame := shared_part(t, fix, share)):
                agent.send(frame)
