"""`radiofix demo`."""

import logging
import sys
import tempfile
import threading
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from radiofix.options.servers import HttpPortOption, MqttPortOption
from radiofix.options.store import StoreOptions
from radiofix_broker import Subscriber
from radiofix_broker.commands import DEFAULT_SITE, stop_on_signal

if TYPE_CHECKING:
    from radiofix.hosting.scoreboard import Scoreboard


def demo(mqtt_port: MqttPortOption = 0, http_port: HttpPortOption = 0) -> None:
    """Locate people in a simulated office, and show estimate against truth. Nothing is kept."""
    stop = stop_on_signal()
    typer.echo("Surveying a simulated office of two floors...", err=True)
    import numpy as np

    from radiofix.hosting import brokers
    from radiofix.hosting.crowd import Crowd
    from radiofix.hosting.page import local_page
    from radiofix.hosting.scoreboard import Scoreboard
    from radiofix.hosting.services import Services
    from radiofix.simulation import STEP_COUNTERS, office
    from radiofix_schemas.groups import Description
    from radiofix_site.devices.groups import describe
    from radiofix_site.modelling.fitting import adopt_survey
    from radiofix_store import open_store

    logging.disable(logging.INFO)
    broker, page = brokers.embedded(mqtt_port), local_page(http_port)
    radio, rng = office(), np.random.default_rng(0)
    with tempfile.TemporaryDirectory(prefix="radiofix-demo-") as folder:
        url = StoreOptions(data_dir=Path(folder)).url
        with open_store(url) as store, Services(stop, store) as services:
            store.site.put(radio.building.site)
            describe(store, dict.fromkeys(STEP_COUNTERS, Description(groups=["step counters"])))
            adopt_survey(store, radio.survey(rng))
            if stop.is_set():
                return
            crowd = Crowd(radio, rng)
            services.worker(broker.worker, url, host=broker)
            services.dashboard(broker.dashboard, page, truth=crowd.positions)
            subscriber = services.enter_context(Subscriber(broker.address, wait=True))
            services.start(partial(crowd.walk, broker.address, DEFAULT_SITE))
            typer.echo(
                f"\nDashboard  {page.url}\n"
                f"Subscribe  radiofix watch --broker {broker.address}\n"
                "Stop with Ctrl-C.\n"
            )
            _show(Scoreboard(crowd.truth), subscriber, stop)


def _show(scoreboard: "Scoreboard", subscriber: Subscriber, stop: threading.Event) -> None:
    from radiofix.live_table import show_live

    if sys.stdout.isatty():
        show_live(scoreboard, subscriber, stop)
        return
    while not stop.is_set():
        if (update := subscriber.get(0.2)) and (scored := scoreboard.take(update)):
            typer.echo(scored)
    typer.echo(scoreboard.totals())
