"""The worker, dashboard and bridge, each on a thread."""

import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

from radiofix.hosting.brokers import SiteBroker
from radiofix.hosting.page import Page
from radiofix_agent.bridge.inlet import Inlet
from radiofix_agent.bridge.report import Source
from radiofix_agent.bridge.service import run_bridge
from radiofix_broker import Broker
from radiofix_dashboard import server
from radiofix_dashboard.dashboard import Host, Truth
from radiofix_store import Store
from radiofix_worker import Worker


class Services(ExitStack):
    """Leaving the `with` block stops them, the last first, and raises what any of them raised.

    One that ends by itself sets `stop`, so that the command does not carry on without it.
    """

    def __init__(self, stop: threading.Event, store: Store) -> None:
        super().__init__()
        self._stop, self._store = stop, store

    def start(self, run: Callable[[threading.Event], None]) -> None:
        """Run a function that returns once the event that it is given is set."""
        self.enter_context(self._in_background(run))

    def worker(
        self,
        broker: Broker,
        store_url: str,
        settings: Mapping[str, object] | None = None,
        host: SiteBroker | None = None,
    ) -> None:
        """Start a worker, and wait until it answers scans.

        A broker acknowledges scans even if nobody reads them. So the `host` broker is started only
        once the worker has loaded, and Mosquitto is stopped before the worker.
        """
        site, beneath = self._store.site_name, self.enter_context(ExitStack())
        worker = Worker(broker, store_url, [site], settings)
        if host and host.embedded:
            host.embedded.on_shed = partial(worker.metrics.drop, site, "overload")
        self.start(
            partial(worker.run, on_loaded=lambda: host and beneath.enter_context(host.running))
        )
        while not (worker.listening.wait(0.05) or self._stop.is_set()):
            pass
        if host and worker.listening.is_set():
            self.callback(host.stop_lan)

    def dashboard(
        self,
        broker: Broker,
        page: Page,
        truth: Truth | None = None,
        broker_folder: Path | None = None,
    ) -> None:
        """Serve the dashboard. Its socket is listening already, so nothing need wait for it."""
        inlet = self.enter_context(Inlet(broker, self._store.site_name))
        host = Host(inlet, page.access, truth, broker_folder)
        self.start(partial(server.run, broker, self._store, page.listener, host))

    def bridge(self, broker: Broker, mappings: Sequence[Source] = ()) -> None:
        """Pass on what gateways, access points and phones hear."""
        self.start(partial(run_bridge, broker, self._store.site_name, mappings=mappings))

    @contextmanager
    def _in_background(self, run: Callable[[threading.Event], None]) -> Iterator[None]:
        leave = threading.Event()
        with ThreadPoolExecutor(1) as thread:
            task = thread.submit(run, leave)
            task.add_done_callback(lambda _: self._stop.set())
            try:
                yield
            finally:
                leave.set()
                task.result()
