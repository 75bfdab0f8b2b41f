"""`radiofix doctor`."""

from collections.abc import Iterator
from contextlib import ExitStack

import typer

from radiofix.doctor.finding import Finding, fault
from radiofix.options.store import KnownHistoryOption, SiteOptions
from radiofix_broker.commands import LinkOptions
from radiofix_broker.commands.running import describe
from radiofix_schemas.errors import RadiofixError

_COLOURS = {"ok": "green", "note": "yellow", "FAULT": "red"}


def doctor(link: LinkOptions, where: SiteOptions, history: KnownHistoryOption = None) -> None:
    """Check a site from store to subscriber, and name each fix. Give it a worker's options."""
    from radiofix.doctor.broker import BrokerCheck
    from radiofix.doctor.store import check_store
    from radiofix_site.modelling.models import ActiveModels

    address, site = link.address(), link.site

    def findings() -> Iterator[Finding]:
        with ExitStack() as cleanup:
            active = None
            try:
                active = ActiveModels(
                    cleanup.enter_context(where.open(create=False, history=history))
                )
                yield from check_store(active)
            except RadiofixError as error:
                yield fault(f"{describe(error)} (check --store)")
            try:
                yield from BrokerCheck(address, site).run(active)
            except RadiofixError as error:
                yield fault(f"{describe(error)} (check --broker)")

    faults = 0
    for level, text in findings():
        faults += level == "FAULT"
        printable = "".join(filter(str.isprintable, text))  # devices write some of it
        typer.echo(f"{typer.style(level.ljust(5), _COLOURS[level])}  {printable}")
    typer.echo(f"{faults or 'No'} fault{'' if faults == 1 else 's'} found.")
    raise typer.Exit(1 if faults else 0)
