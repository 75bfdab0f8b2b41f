"""`radiofix dashboard`."""

from pathlib import Path
from typing import Annotated

import typer

from radiofix.options.servers import HttpPortOption, lan_option
from radiofix.options.sign_on import SignOnOptions
from radiofix.options.store import SiteOptions
from radiofix_broker.commands import LinkOptions, stop_on_signal
from radiofix_broker.hosting.ports import LOOPBACK, listen


def dashboard(
    link: LinkOptions,
    where: SiteOptions,
    sign_on: SignOnOptions,
    http_port: HttpPortOption = 8080,
    host: Annotated[str, lan_option(metavar="ADDRESS", help="Where to listen.")] = LOOPBACK,
    public_url: Annotated[
        list[str] | None,
        lan_option(
            metavar="URL",
            help="The https:// address that people type; may be repeated. It turns logins on.",
        ),
    ] = None,
    cert_file: Annotated[
        Path | None, lan_option(metavar="FILE", help="Its certificate, unless a proxy has it.")
    ] = None,
    key_file: Annotated[Path | None, lan_option(metavar="FILE", help="The private key.")] = None,
) -> None:
    """Serve a site's live map, history, set-up and health, with their HTTP API."""
    from radiofix_agent.bridge.inlet import Inlet
    from radiofix_dashboard.access import Access
    from radiofix_dashboard.dashboard import Host
    from radiofix_dashboard.server import run

    address = link.address()
    urls, provider = tuple(public_url or ()), sign_on.provider()
    access = Access(urls=urls, cert_file=cert_file, key_file=key_file, provider=provider)
    access.check(host)
    stop = stop_on_signal()
    with where.open() as store, listen(host, http_port, "--http-port") as listener:
        url = access.urls[0] if access.public else f"http://{host}:{listener.getsockname()[1]}"
        typer.echo(f"Dashboard: {url}")
        with Inlet(address, store.site_name) as inlet:
            run(address, store, listener, Host(inlet, access), stop)
