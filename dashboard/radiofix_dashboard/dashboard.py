"""All that the routes of one site's dashboard share."""

import threading
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from radiofix_broker import Broker
from radiofix_broker.client.capture import listener
from radiofix_dashboard.access import Access
from radiofix_dashboard.feed import Feed
from radiofix_dashboard.sessions import Sessions
from radiofix_dashboard.walking import Walk
from radiofix_schemas.ingest import Ingest
from radiofix_schemas.messages import Estimate
from radiofix_site.jobs import Jobs
from radiofix_site.modelling.models import ActiveModels
from radiofix_site.tokens import Tokens
from radiofix_store import Store

Truth = Callable[[], dict[str, Estimate]]
"""Where a simulation's devices really are."""


class Host(NamedTuple):
    """What the command that runs a dashboard gives it."""

    ingest: Ingest
    access: Access = Access()
    truth: Truth | None = None  # the page shows it beside the estimates
    broker_folder: Path | None = None  # of a secured broker, on which it may issue phones' logins


class Dashboard:
    """One site, its live feed, and the work under way."""

    def __init__(self, broker: Broker, store: Store, host: Host, stop: threading.Event) -> None:
        self.broker, self.store, self.stop = broker, store, stop
        self.ingest, self.access, self.truth, self.broker_folder = host
        self.tokens = Tokens(store)
        self.posts: dict[int, Counter[str]] = {}
        """For the rate limit: the current second, and each token's requests in it."""
        self.feed = Feed(broker, store)
        self.sessions = Sessions(store)
        self.listen = listener(broker, store.site_name)
        self.jobs = Jobs()
        self.walks: dict[str, Walk] = {}
        """The walks under way, by their jobs' ids."""
        self.models = ActiveModels(store)
