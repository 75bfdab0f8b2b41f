"""`radiofix forget`."""

import time
from typing import Annotated

import typer

from radiofix.options.store import KnownHistoryOption, SiteOptions
from radiofix_broker.commands import LinkOptions
from radiofix_broker.mqtt import BrokerError, clear_retained
from radiofix_schemas.names import check_name
from radiofix_site.devices.forget import aliases
from radiofix_site.devices.forget import forget as forget_device
from radiofix_worker.services.retained import retained_topics


def forget(
    device: Annotated[str, typer.Argument(metavar="DEVICE")],
    link: LinkOptions,
    where: SiteOptions,
    history: KnownHistoryOption = None,
) -> None:
    """Remove all trace of a device from the store and the broker. Stop its agent first."""
    check_name(device, "device")
    address, site = link.address(), link.site
    with where.open(create=False, history=history) as store:
        names = aliases(store, device)
        anonymised = forget_device(store, device)
        typer.echo(f"Erased {device} from site {site} in {store.database.name}.")
        if anonymised:
            typer.echo(f"Its {anonymised} survey scans stay, without its name or their dates.")
        try:
            register = store.names.get()
            clear_retained(address, [t for n in names for t in retained_topics(site, n, register)])
        except BrokerError as error:
            store.health.note_forgotten(dict.fromkeys(names, time.time()))
            raise BrokerError(
                f"its retained messages were not cleared: {error}. A worker will clear them. If"
                " none runs, run this again with the site's --broker and a worker's login"
            ) from error
    typer.echo(f"Cleared its retained messages on {address}.")
