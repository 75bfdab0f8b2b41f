"""`radiofix broker`."""

import typer

from radiofix.options.servers import LanOptions, MqttPortOption
from radiofix.options.store import DEFAULT_DATA_DIR, DataDirOption
from radiofix_broker.commands import stop_on_signal


def broker(
    serving: LanOptions,
    data_dir: DataDirOption = DEFAULT_DATA_DIR,
    mqtt_port: MqttPortOption = None,
) -> None:
    """Run Mosquitto alone, with TLS and the logins of `radiofix login`, for a fleet of workers."""
    stop = stop_on_signal()
    with serving.broker(data_dir, mqtt_port) as server:
        typer.echo(f"Broker: {server.address}")
        if server.address.ca_file:
            typer.echo(f"Its authority: {server.address.ca_file}")
        if server.plain_address:
            typer.echo(f"With no TLS: {server.plain_address}")
        stop.wait()
