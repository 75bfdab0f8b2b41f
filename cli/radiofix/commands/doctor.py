"""`radiofix doctor`."""

from collections.abc import Iterator
from contextlib import ExitStack

import typer

from radiofix.doctor.finding import Finding, fault
from radiofix.options import DEFAULT_DATA_DIR, DataDirOption, StoreOption, open_existing
from radiofix_broker import Broker
from radiofix_broker.address import DEFAULT_URL
from radiofix_broker.options import (
    DEFAULT_SITE,
    BrokerOption,
    CaFileOption,
    PasswordFileOption,
    SiteOption,
    UsernameOption,
)
from radiofix_schemas.errors import RadiofixError

_COLOURS = {"ok": "green", "note": "yellow", "FAULT": "red"}


def doctor(
    broker: BrokerOption = DEFAULT_URL,
    store: StoreOption = None,
    data_dir: DataDirOption = DEFAULT_DATA_DIR,
    site: SiteOption = DEFAULT_SITE,
    username: UsernameOption = None,
    password_file: PasswordFileOption = None,
    ca_file: CaFileOption = None,
) -> None:
    """Check a site from store to subscriber, and name each fix. Give it a worker's options."""
    from radiofix.doctor.broker import BrokerCheck
    from radiofix.doctor.store import check_store

    address = Broker.from_url(broker, username, password_file, ca_file)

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
