"""All that the routes of one site's dashboard share."""

import threading
from collections.abc import Callable

from radiofix_broker import Broker
from radiofix_dashboard.access import Access
from radiofix_dashboard.feed import Feed
from radiofix_dashboard.sessions import Sessions
from radiofix_schemas.messages import Estimate
from radiofix_site.jobs import Jobs
from radiofix_site.models import ActiveModels
from radiofix_store import Store

Truth = Callable[[], dict[str, Estimate]]
"""Where a simulation's devices really are."""


class Dashboard:
    """One site, its live feed, and the work under way."""

    def __init__(
        self,
        broker: Broker,
        store: Store,
        access: Access,
        truth: Truth | None,
        stop: threading.Event,
    ) -> None:
        self.broker, self.store, self.access = broker, store, access
        self.truth, self.stop = truth, stop
        self.feed = Feed(broker, store)
        self.sessions = Sessions(store)
        self.jobs = Jobs()
        self.models = ActiveModels(store)
