"""`radiofix broker`."""

import typer

from radiofix.options.servers import BindOption, HostnameOption, MqttPortOption, PlainPortOption
from radiofix.options.store import DEFAULT_DATA_DIR, DataDirOption
from radiofix_broker.commands import stop_on_signal


def broker(
    data_dir: DataDirOption = DEFAULT_DATA_DIR,
    mqtt_port: MqttPortOption = None,
    bind: BindOption = None,
    hostname: HostnameOption = None,
    plain_port: PlainPortOption = None,
) -> None:
    """Run Mosquitto alone, with TLS and the logins of `radiofix login`, for a fleet of workers."""
    from radiofix_broker.hosting.mosquitto.server import SecuredBroker

    stop = stop_on_signal()
    with SecuredBroker(data_dir, mqtt_port, bind, hostname or (), plain_port) as server:
        typer.echo(f"Broker: {server.address}\nIts authority: {server.address.ca_file}")
        if server.plain_address:
            typer.echo(f"With no TLS: {server.plain_address}")
        stop.wait()
