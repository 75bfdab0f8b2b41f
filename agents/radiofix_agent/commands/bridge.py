"""`bridge`: pass on what gateways, access points and phones' apps hear."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from radiofix_agent.bridge.service import run_bridge
from radiofix_agent.bridge.sources.mapping import read_mappings
from radiofix_broker.commands import LinkOptions, stop_on_signal
from radiofix_broker.mqtt import Broker

_source_option = partial(typer.Option, rich_help_panel="The receivers' broker, if it is another")
MappingOption = Annotated[
    Path | None, typer.Option(metavar="FILE", help="How to read other JSON gateways, in TOML.")
]


def bridge(
    link: LinkOptions,
    mapping: MappingOption = None,
    source: Annotated[str | None, _source_option(metavar="URL", help="Its URL.")] = None,
    source_username: Annotated[str | None, _source_option(metavar="NAME")] = None,
    source_password_file: Annotated[Path | None, _source_option(metavar="FILE")] = None,
    source_ca_file: Annotated[Path | None, _source_option(metavar="FILE")] = None,
) -> None:
    """Take levels from ESPresense, Theengs, Minew, Meraki, other gateways and phones."""
    other, mappings = None, read_mappings(mapping) if mapping else []
    if source:
        other = Broker.from_url(source, source_username, source_password_file, source_ca_file)
    run_bridge(link.address(), link.site, stop_on_signal(), source=other, mappings=mappings)
