"""All that the routes of one site's dashboard share."""

import copy
import threading
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple, Self

from radiofix_broker import Broker
from radiofix_broker.client.capture import listener
from radiofix_dashboard.access import Access
from radiofix_dashboard.feed import Feed
from radiofix_dashboard.gathering import Gatherer
from radiofix_dashboard.rates import Rates
from radiofix_dashboard.sessions import Sessions, Visitor
from radiofix_dashboard.tracking import Tracking
from radiofix_dashboard.walking import Walk
from radiofix_schemas.ingest import Ingest
from radiofix_schemas.messages import Estimate
from radiofix_site.jobs import Jobs
from radiofix_site.limited import Groups, Limit, Memberships
from radiofix_site.locating import Senders, SingleScans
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
        self.rates, self._memberships = Rates(), Memberships(store)
        self.groups: Groups = ()
        """Those that `store` is limited to."""
        self.feed = Feed(broker, store)
        self.listen = listener(broker, store.site_name)
        self.sessions = Sessions(store, self.access.provider)
        self.jobs = Jobs()
        self.walks: dict[str, Walk] = {}
        """The walks under way, by their jobs' ids."""
        self.models = ActiveModels(store)
        self.locate = Gatherer(SingleScans(self.models).locate)
        self.sender = Gatherer(Senders(store).named)
        self.tracking = Tracking(self.feed, store.site_name)

    def limit(self, groups: Groups) -> Limit | None:
        """What someone may see now who is limited to these groups. None is everything."""
        return Limit(groups, self._memberships.get()) if groups else None

    def limited_to(self, groups: Groups) -> Self:
        """For one request of a limited viewer."""
        own = copy.copy(self)
        own.groups, own.store = groups, Limit(groups, self._memberships.get()).view(self.store)
        return own

    def may_track(self, visitor: Visitor, device: str) -> bool:
        """Whether someone may send a scan as a device's, which moves it and tells where it is."""
        if visitor.role == "viewer":
            return False
        return (limit := self.limit(visitor.groups)) is None or limit.shows(device)
