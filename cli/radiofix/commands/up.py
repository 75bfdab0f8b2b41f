"""`radiofix up`."""

import os
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from radiofix.options import DEFAULT_DATA_DIR, DataDirOption, StoreOption, store_url
from radiofix.server_options import BindOption, HostnameOption, HttpPortOption, MqttPortOption
from radiofix.survey_options import (
    ColumnOption,
    IgnoreOption,
    NotHeardOption,
    SheetOption,
    hints,
    load_survey,
)
from radiofix_broker import Broker
from radiofix_broker.command_line import stop_on_signal
from radiofix_broker.options import (
    DEFAULT_SITE,
    CaFileOption,
    PasswordFileOption,
    SiteOption,
    UsernameOption,
)
from radiofix_schemas.errors import RadiofixError
from radiofix_schemas.frames import Kind

_flag = partial(typer.Option, show_default=False)


def up(
    survey: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A survey to fit, if it is new or changed.")
    ] = None,
    kind: Annotated[
        Kind, typer.Option(help="Whether the survey is of scanning devices or of heard tags.")
    ] = "scan",
    data_dir: DataDirOption = DEFAULT_DATA_DIR,
    store: StoreOption = None,
    site: SiteOption = DEFAULT_SITE,
    mqtt_port: MqttPortOption = None,
    http_port: HttpPortOption = 8080,
    bridge: Annotated[
        bool, _flag("--bridge", help="Use ESPresense and Theengs nodes as receivers.")
    ] = False,
    home_assistant: Annotated[
        bool, _flag("--home-assistant", help="Announce devices and zones to Home Assistant.")
    ] = False,
    history_days: Annotated[
        float, typer.Option(min=0, metavar="DAYS", help="Keep history this long; 0 keeps none.")
    ] = 7.0,
    lan: Annotated[
        bool,
        _flag(
            "--lan",
            help="Run Mosquitto, with TLS and logins, by default on port 8883.",
            rich_help_panel="Serving other machines",
        ),
    ] = False,
    bind: BindOption = None,
    hostname: HostnameOption = None,
    broker: Annotated[
        str | None,
        typer.Option(metavar="URL", help="Use a broker that you have.", rich_help_panel="Broker"),
    ] = None,
    username: UsernameOption = None,
    password_file: PasswordFileOption = None,
    ca_file: CaFileOption = None,
    column: ColumnOption = None,
    ignore: IgnoreOption = None,
    not_heard: NotHeardOption = None,
    sheet: SheetOption = None,
) -> None:
    """Run a whole site: broker, store, worker and dashboard. By default, for this machine only."""
    if broker and (lan or mqtt_port is not None):
        raise RadiofixError("with --broker or RADIOFIX_BROKER, leave out --lan and --mqtt-port")
    if (bind or hostname) and not lan:
        raise RadiofixError("--bind and --hostname go with --lan")
    from radiofix.hosting import brokers
    from radiofix.hosting.directions import directions
    from radiofix.hosting.page import open_page
    from radiofix.hosting.services import Services
    from radiofix.hosting.survey import adopt_survey
    from radiofix_store import open_store
    from radiofix_worker import Settings

    os.umask(0o077)  # where people are is private
    if broker:
        mqtt = brokers.users_own(Broker.from_url(broker, username, password_file, ca_file))
    elif lan:
        mqtt = brokers.secured(data_dir, site, mqtt_port, bind, hostname or ())
    else:
        mqtt = brokers.embedded(mqtt_port)
    data_dir.mkdir(parents=True, exist_ok=True)
    url = store_url(store, data_dir.absolute())
    with open_store(url, site) as opened:
        page = open_page(http_port, mqtt, opened)
        if survey:
            adopt_survey(opened, load_survey(survey, hints(column, ignore, not_heard, sheet)), kind)
        stop = stop_on_signal()
        with Services(stop, opened) as services:
            services.enter_context(mqtt.running)
            settings = Settings(home_assistant=home_assistant, history_days=history_days)
            services.worker(mqtt.worker, url, settings)
            services.dashboard(mqtt.dashboard, page)
            if bridge:
                services.bridge(mqtt.bridge)
            if not stop.is_set():
                typer.echo(directions(mqtt, page, opened, data_dir, password_file))
            stop.wait()
