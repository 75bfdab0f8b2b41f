"""What every part that serves one site needs."""

from collections.abc import Callable
from typing import NamedTuple

from radiofix_broker.mqtt import Connection
from radiofix_store import Store
from radiofix_worker.observability.metrics import Metrics
from radiofix_worker.settings import Settings


class SiteContext(NamedTuple):
    """The site's own store, and what all of a worker's sites share."""

    name: str
    store: Store
    connection: Connection
    settings: Settings
    metrics: Metrics
    clock: Callable[[], float]  # Unix seconds
