"""What every part that serves one site needs."""

from typing import NamedTuple

from radiofix_broker.mqtt import Connection
from radiofix_store import Store
from radiofix_worker.clock import SiteClock
from radiofix_worker.ingest.surveys import SurveyWriter
from radiofix_worker.observability.circuit_breaker import CircuitBreaker
from radiofix_worker.observability.metrics import Metrics


class SiteContext(NamedTuple):
    """The site's own store and clock, and what all of a worker's sites share."""

    name: str
    store: Store
    store_url: str
    clock: SiteClock
    connection: Connection
    metrics: Metrics
    breaker: CircuitBreaker
    surveys: SurveyWriter
