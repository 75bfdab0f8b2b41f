"""`radiofix up`."""

import os
from pathlib import Path
from typing import Annotated

import typer

from radiofix.options import servers
from radiofix.options.reading import ReadOptions
from radiofix.options.sign_on import SignOnOptions
from radiofix.options.store import SiteOptions
from radiofix_agent.bridge.sources.mapping import read_mappings
from radiofix_agent.commands.bridge import MappingOption
from radiofix_broker.commands import stop_on_signal
from radiofix_broker.commands.options import LoginOptions
from radiofix_schemas.errors import RadiofixError
from radiofix_schemas.frames import Kind


def up(
    login: LoginOptions,
    where: SiteOptions,
    reading: ReadOptions,
    serving: servers.LanOptions,
    sign_on: SignOnOptions,
    survey: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A survey to fit, if it is new or changed.")
    ] = None,
    kind: Annotated[
        Kind, typer.Option(help="Whether the survey is of scanning devices or of heard tags.")
    ] = "scan",
    mqtt_port: servers.MqttPortOption = None,
    http_port: servers.HttpPortOption = 8080,
    bridge: Annotated[
        bool, typer.Option("--bridge", help="Take levels from gateways, access points and phones.")
    ] = False,
    mapping: MappingOption = None,
    home_assistant: servers.HomeAssistantOption = None,
    history: servers.HistoryOption = None,
    history_days: servers.HistoryDaysOption = None,
    lan: Annotated[
        bool, servers.lan_option("--lan", help="Run Mosquitto with TLS and logins, on port 8883.")
    ] = False,
    broker: Annotated[
        str | None,
        typer.Option(metavar="URL", help="Use a broker that you have.", rich_help_panel="Broker"),
    ] = None,
) -> None:
    """Run a whole site: broker, store, worker and dashboard. By default, for this machine only."""
    if broker and (lan or mqtt_port is not None):
        raise RadiofixError("with --broker or RADIOFIX_BROKER, leave out --lan and --mqtt-port")
    if not lan:
        serving.refuse()
        if sign_on != SignOnOptions():
            raise RadiofixError("--oidc-issuer and its options go with --lan")
    provider = sign_on.provider()
    mappings = read_mappings(mapping) if mapping else []
    from radiofix.auditing import enter_change, new_settings
    from radiofix.fitting import fit_survey_file
    from radiofix.hosting import brokers
    from radiofix.hosting.directions import directions
    from radiofix.hosting.ownership import owning
    from radiofix.hosting.page import open_page
    from radiofix.hosting.services import Services

    os.umask(0o077)  # where people are is private
    settings = servers.given(
        home_assistant=home_assistant, history=history, history_days=history_days
    )
    with owning(where, lan=lan), where.open() as store:
        if broker:
            mqtt = brokers.users_own(login.at(broker))
        elif lan:
            mqtt = brokers.secured(serving.broker(where.data_dir, mqtt_port), where.site)
            brokers.check_mapped_topics(mappings)
        else:
            mqtt = brokers.embedded(mqtt_port)
        page = open_page(http_port, mqtt, store, provider)
        if survey and fit_survey_file(store, reading.survey(survey), kind):
            enter_change(store, "up", {"survey": survey, "kind": kind})
        enter_change(store, "up", new_settings(store, settings))
        stop = stop_on_signal()
        with Services(stop, store) as services:
            services.worker(mqtt.worker, where.url, settings, host=mqtt)
            services.dashboard(
                mqtt.dashboard, page, broker_folder=mqtt.lan.folder if mqtt.lan else None
            )
            if bridge or mappings:
                services.bridge(mqtt.bridge, mappings)
            if not stop.is_set():
                typer.echo(directions(mqtt, page, store, where.data_dir, login.password_file))
            stop.wait()
