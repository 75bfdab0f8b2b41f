"""`radiofix broker`."""

from typing import Annotated

import typer

from radiofix.broker_options import BindOption, HostnameOption
from radiofix.options import DEFAULT_DATA_DIR, DataDirOption
from radiofix_broker.command_line import stop_on_signal


def broker(
    data_dir: DataDirOption = DEFAULT_DATA_DIR,
    mqtt_port: Annotated[
        int, typer.Option(min=0, max=65_535, metavar="N", help="Its port.")
    ] = 8883,
    bind: BindOption = None,
    hostname: HostnameOption = None,
) -> None:
    """Run Mosquitto alone, with TLS and the logins of `radiofix login`, for a fleet of workers."""
    from radiofix_broker.mosquitto.server import SecuredBroker

    stop = stop_on_signal()
    with SecuredBroker(data_dir, mqtt_port, bind, hostname or ()) as server:
        typer.echo(f"Broker: {server.address}\nIts authority: {server.address.ca_file}")
        stop.wait()
