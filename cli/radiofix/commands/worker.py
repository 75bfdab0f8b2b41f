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

_limit = partial(typer.Option, rich_help_panel="Limits")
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
        str, typer.Option(metavar="NAME", help="bayes, mean or average:window=SCANS.")
    ] = "bayes",
    home_assistant: servers.HomeAssistantOption = False,
    history_days: servers.HistoryDaysOption = 7.0,
    max_age: Annotated[
        float, _limit(min=0.01, metavar="SECONDS", help="Drop a scan that has waited this long.")
    ] = 1.5,
    max_devices: Annotated[int, _limit(min=1, metavar="N", help="Of each site.")] = 100_000,
    history_mb: Annotated[
        float, _limit(min=0, metavar="MB", help="Keep this much history of each site.")
    ] = 256.0,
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
    from radiofix_estimator.tracking import make_tracker
    from radiofix_worker import Settings, Worker
    from radiofix_worker.observability import logs, probes

    if log_format == "json":
        logs.use_json()
    make_tracker(tracker)  # refuse a misspelt one now, and not when the first model comes
    settings = Settings(
        tracker=tracker,
        sinks=("home-assistant",) if home_assistant else (),
        max_age=max_age,
        max_devices=max_devices,
        history_days=history_days,
        history_mb=history_mb,
    )
    service = Worker(mqtt.address(), where.url, site or [DEFAULT_SITE], settings)
    with contextlib.ExitStack() as beside:
        if metrics_port:
            paths = {"/healthz": lambda: service.stuck, "/readyz": lambda: service.problem}
            registry = service.metrics.registry
            beside.enter_context(probes.serving(registry, paths, metrics_host, metrics_port))
        service.run(stop)
