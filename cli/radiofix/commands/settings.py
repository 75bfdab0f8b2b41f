"""`radiofix settings`."""

from typing import TYPE_CHECKING, Annotated

import typer

from radiofix.options.store import SiteOptions
from radiofix_schemas.errors import RadiofixError, near_match, unknown

if TYPE_CHECKING:
    from radiofix_store import Store

UNSET = "default"
CONTEXT_SETTINGS = {"ignore_unknown_options": True}  # so that a value can be -95


def settings(
    where: SiteOptions,
    name: Annotated[
        str | None, typer.Argument(metavar="[NAME]", help="By default, all are listed.")
    ] = None,
    value: Annotated[
        str | None, typer.Argument(metavar="[VALUE]", help=f"Its new value, or `{UNSET}`.")
    ] = None,
    device: Annotated[
        str | None, typer.Option("--for", metavar="DEVICE", help="Of one device: away-seconds.")
    ] = None,
    abandon: Annotated[
        bool,
        typer.Option("--abandon", help="With history: leave what the old database holds behind."),
    ] = False,
) -> None:
    """Show or change a site's stored settings. Running workers follow within a second."""
    from radiofix_site.settings import change_settings, checked, list_settings
    from radiofix_store.tables.settings import PER_DEVICE

    name = name and name.lower().replace("_", "-")
    if name is not None:
        checked({name: None})
    elif device is not None:
        raise RadiofixError("--for goes with the name of a setting")
    if abandon and (name != "history" or value is None):
        raise RadiofixError("--abandon goes with a new value for history")
    with where.open() as store:
        if device is not None and name == PER_DEVICE:
            _check_device(store, device, setting=value not in (None, UNSET))
        if name is not None and value is not None:
            before = store.history.archive().name if name == "history" else None
            change = {name: None if value == UNSET else value}
            change_settings(store, change, device, abandon=abandon)
            if before and not abandon and before != (after := store.history.archive().name):
                typer.echo(f"History has moved from {before} to {after}.", err=True)
        listed = [one for one in list_settings(store) if name in (None, one.name)]
    if name is not None:  # a device with none of its own has the site's
        own = [one for one in listed if one.device in (None, device)][-1]
        typer.echo(own.value or UNSET)
        return
    rows = [
        (one.name + (f" --for {one.device}" if one.device else ""), one.value or "-", one)
        for one in listed
    ]
    names, values = (max(len(row[column]) for row in rows) for column in (0, 1))
    for label, shown, one in rows:
        origin = "set" if one.is_set else UNSET
        typer.echo(f"{label:{names}}  {shown:{values}}  {origin:7}  {one.meaning}".rstrip())


def _check_device(store: "Store", device: str, *, setting: bool) -> None:
    """A time-out may be set ahead of its device, unless the name looks like a slip for another."""
    from radiofix_site.devices.known import tracked_devices

    tracked, own = tracked_devices(store), store.site_settings.away_seconds()
    if device in tracked or device in own:
        return
    if not setting:
        raise unknown("device", device, [*tracked, *own])
    if near_match(device, tracked):
        raise unknown("device", device, tracked, hint="if it is new, enrol or start it first")
    typer.echo(f"Note: no device is named {device} yet.", err=True)
