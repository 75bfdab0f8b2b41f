"""`agent`: publish this device's scans, or what it hears as a fixed receiver."""

import logging
from dataclasses import dataclass, replace
from typing import Annotated

import typer

from radiofix_agent.agent import Agent
from radiofix_agent.commands.options import (
    DEFAULT_INTERVAL,
    DeviceOption,
    IntervalOption,
    RadioOptions,
)
from radiofix_agent.spool import backlog_folder
from radiofix_broker.commands import LinkOptions, stop_on_signal
from radiofix_schemas.frames import Kind

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class AgentOptions:
    """Who the agent is, and its pace."""

    device: DeviceOption = None
    interval: IntervalOption = DEFAULT_INTERVAL
    receiver: Annotated[
        bool,
        typer.Option("--receiver", help="Be a fixed receiver: report the Bluetooth tags heard."),
    ] = False


def agent(options: AgentOptions, link: LinkOptions, radio_options: RadioOptions) -> None:
    """Scan and publish until stopped."""
    broker, name = link.address(), link.name(options.device)
    if options.receiver:  # it reports a packet once; workers decide how long that counts
        radio_options = replace(
            radio_options, scanner=radio_options.scanner or "ble", max_age=options.interval
        )
    channel: Kind = "heard" if options.receiver else "scan"
    # A receiver's frames hold strangers' addresses, which must not reach a disk.
    spool = None if options.receiver else backlog_folder(broker, link.site, name)
    with (
        radio_options.open(options.interval, stop_on_signal(), receiver=options.receiver) as radio,
        Agent(broker, link.site, name, channel=channel, scanner=radio.name, spool=spool) as sender,
    ):
        log.info("%s scans through %s for the site %s at %s", name, radio.name, link.site, broker)
        sender.publish(radio.scans(sender.report))
