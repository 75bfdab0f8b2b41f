"""`radiofix doctor`."""

from collections.abc import Iterator
from contextlib import ExitStack

import typer

from radiofix.doctor.finding import Finding, fault
from radiofix.options import DEFAULT_DATA_DIR, DataDirOption, StoreOption, open_existing
from radiofix_agent.commands.groups import with_option_groups
from radiofix_agent.commands.options import LinkOptions
from radiofix_schemas.errors import RadiofixError

_COLOURS = {"ok": "green", "note": "yellow", "FAULT": "red"}


@with_option_groups
def doctor(
    link: LinkOptions,
    store: StoreOption = None,
    data_dir: DataDirOption = DEFAULT_DATA_DIR,
) -> None:
    """Check a site from store to subscriber, and name each fix. Give it a worker's options."""
    from radiofix.doctor.broker import BrokerCheck
    from radiofix.doctor.store import check_store

    address, site = link.address(), link.site

    def findings() -> Iterator[Finding]:
        with ExitStack() as cleanup:
            opened = None
            try:
                opened = cleanup.enter_context(open_existing(store, data_dir, site))
                yield from check_store(opened)
            except RadiofixError as error:
                yield fault(f"{error} (check --store)")
            try:
                yield from BrokerCheck(address, site).run(opened)
            except RadiofixError as error:
                yield fault(f"{error} (check --broker)")

    faults = 0
    for level, text in findings():
        faults += level == "FAULT"
        printable = "".join(filter(str.isprintable, text))  # devices write some of it
        typer.echo(f"{typer.style(level.ljust(5), _COLOURS[level])}  {printable}")
    typer.echo(f"{faults or 'No'} fault{'' if faults == 1 else 's'} found.")
    raise typer.Exit(1 if faults else 0)
