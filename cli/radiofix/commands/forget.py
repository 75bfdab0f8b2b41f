"""`radiofix forget`."""

import time
from typing import Annotated

import typer

from radiofix.options import DEFAULT_DATA_DIR, DataDirOption, StoreOption, open_existing
from radiofix_agent.commands.groups import with_option_groups
from radiofix_agent.commands.options import LinkOptions
from radiofix_broker.address import Broker, BrokerError
from radiofix_broker.connection import Connection, Message
from radiofix_broker.home_assistant import device_topics
from radiofix_schemas.names import check_name
from radiofix_schemas.topics import topic

# Receivers go on hearing a tag, so until workers see that it is gone they would write it back.
_FOLLOW_SECONDS = 2.0


@with_option_groups
def forget(
    device: Annotated[str, typer.Argument(metavar="DEVICE")],
    link: LinkOptions,
    store: StoreOption = None,
    data_dir: DataDirOption = DEFAULT_DATA_DIR,
) -> None:
    """Remove all trace of a device from the store and the broker. Stop its agent first."""
    check_name(device, "device")
    address, site = link.address(), link.site
    with open_existing(store, data_dir, site) as opened:
        known = opened.tracks.get(device) is not None
        if opened.enrolment.remove(device):
            time.sleep(_FOLLOW_SECONDS)
        disowned = opened.forget(device)
        had = "" if known else " (it had no track there)"
        typer.echo(f"Erased {device} from site {site} in {opened.database.name}{had}.")
    if disowned:
        typer.echo(f"Its {disowned} survey scans stay, without its name or their dates.")
    retained = [topic(site, "state", device), topic(site, "status/agent", device)]
    try:
        _clear(address, [*retained, *device_topics(site, device)])
    except BrokerError as error:
        raise BrokerError(
            f"its retained messages were not cleared: {error}. Run this again with the site's"
            " --broker and a worker's login"
        ) from error
    typer.echo(f"Cleared its retained messages on {address}.")


def _clear(broker: Broker, retained: list[str]) -> None:
    failures: list[str | None] = []
    with Connection(broker, on_refused=lambda _: None) as connection:
        for each in retained:
            connection.publish(Message(each, b"", qos=1, retain=True), failures.append)
        connection.flush()
    if len(failures) < len(retained) or any(failures):
        raise BrokerError(next(filter(None, failures), "the broker did not answer"))
