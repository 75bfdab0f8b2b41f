"""`radiofix settings`."""

from typing import Annotated

import typer

from radiofix.options.store import SiteOptions
from radiofix_schemas.errors import RadiofixError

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
) -> None:
    """Show or change a site's stored settings. Running workers follow within a second."""
    from radiofix_site.settings import change_settings, checked, list_settings

    name = name and name.lower().replace("_", "-")
    if name is not None:
        checked({name: None})
    elif device is not None:
        raise RadiofixError("--for goes with the name of a setting")
    with where.open() as store:
        if name is not None and value is not None:
            change_settings(store, {name: None if value == UNSET else value}, device)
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
