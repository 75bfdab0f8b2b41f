"""`bridge`: pass on what ESPresense and OpenMQTTGateway or Theengs receivers hear."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from radiofix_agent.bridge.service import run_bridge
from radiofix_broker.commands import LinkOptions, stop_on_signal
from radiofix_broker.mqtt import Broker

_source_option = partial(typer.Option, rich_help_panel="The receivers' broker, if it is another")


def bridge(
    link: LinkOptions,
    source: Annotated[str | None, _source_option(metavar="URL", help="Its URL.")] = None,
    source_username: Annotated[str | None, _source_option(metavar="NAME")] = None,
    source_password_file: Annotated[Path | None, _source_option(metavar="FILE")] = None,
    source_ca_file: Annotated[Path | None, _source_option(metavar="FILE")] = None,
) -> None:
    """Use ESPresense, OpenMQTTGateway and Theengs nodes as the site's receivers."""
    other = None
    if source:
        other = Broker.from_url(source, source_username, source_password_file, source_ca_file)
    run_bridge(link.address(), link.site, stop_on_signal(), source=other)
