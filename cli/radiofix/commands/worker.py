"""`radiofix worker`."""

import contextlib
import gc
import os
from functools import partial
from typing import Annotated, Literal

import typer

from radiofix.options import servers
from radiofix.options.store import StoreOptions
from radiofix_broker.commands import DEFAULT_SITE, stop_on_signal
from radiofix_broker.commands.options import BrokerOptions

_monitor = partial(typer.Option, rich_help_panel="Monitoring")


def worker(
    mqtt: BrokerOptions,
    where: StoreOptions,
    site: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME", help="A site to serve; repeat it for more.", show_default=DEFAULT_SITE
        ),
    ] = None,
    tracker: Annotated[
        str | None, servers.remembered(metavar="NAME", help="bayes, mean or average:window=SCANS.")
    ] = None,
    home_assistant: servers.HomeAssistantOption = None,
    history: servers.HistoryOption = None,
    history_days: servers.HistoryDaysOption = None,
    history_mb: Annotated[
        float | None,
        servers.remembered(min=0, metavar="MB", help="Thin the oldest points above this size."),
    ] = None,
    max_age: Annotated[
        float | None,
        servers.remembered(
            min=0.01, metavar="SECONDS", help="Drop a live scan that has waited this long."
        ),
    ] = None,
    max_devices: Annotated[
        int | None, servers.remembered(min=1, metavar="N", help="Of each site.")
    ] = None,
    metrics_port: Annotated[
        int | None,
        _monitor(min=1, max=65_535, metavar="PORT", help="Serve /metrics, /healthz and /readyz."),
    ] = None,
    metrics_host: Annotated[
        str, _monitor(metavar="ADDRESS", help="Where to serve them.")
    ] = "127.0.0.1",
    log_format: Annotated[
        Literal["text", "json"], _monitor(help="Of the log, on stderr.")
    ] = "text",
) -> None:
    """Answer scans with locations and events. Run as many as the load needs."""
    stop = stop_on_signal()
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # each idle thread reserves memory
    gc.set_threshold(50_000)  # a batch makes thousands of objects, and hardly a cycle
    from radiofix.auditing import worker_entries
    from radiofix_worker import Worker
    from radiofix_worker.observability import logs, probes

    if log_format == "json":
        logs.use_json()
    settings = servers.given(
        tracker=tracker,
        home_assistant=home_assistant,
        history=history,
        max_age=max_age,
        max_devices=max_devices,
        history_days=history_days,
        history_mb=history_mb,
    )
    sites = site or [DEFAULT_SITE]
    service = Worker(mqtt.address(), where.url, sites, settings)
    with contextlib.ExitStack() as beside:
        if metrics_port:
            paths = {"/healthz": lambda: service.stuck, "/readyz": lambda: service.problem}
            registry = service.metrics.registry
            beside.enter_context(probes.serving(registry, paths, metrics_host, metrics_port))
        service.run(stop, on_loaded=worker_entries(where.url, sites, settings))
