"""All that the routes of one site's dashboard share."""

import threading
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Protocol

from radiofix_broker import Broker
from radiofix_dashboard.access import Access
from radiofix_dashboard.jobs import Jobs
from radiofix_dashboard.live.feed import Feed
from radiofix_dashboard.sessions import Sessions
from radiofix_estimator.model import Model
from radiofix_schemas.frames import Kind
from radiofix_store import Store
from radiofix_store.models import KINDS


class TruePlace(Protocol):
    """Where a simulated device really is."""

    @property
    def x(self) -> float: ...
    @property
    def y(self) -> float: ...
    @property
    def floor(self) -> str: ...


Truth = Callable[[], Mapping[str, TruePlace]]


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
        self._model = lru_cache(len(KINDS))(lambda one: Model.from_bytes(store.models.file(one)))

    def active_models(self) -> dict[Kind, Model]:
        """The active model of each kind that has one."""
        ids = {kind: self.store.models.active(kind) for kind in KINDS}
        return {kind: self._model(model_id) for kind, model_id in ids.items() if model_id}
