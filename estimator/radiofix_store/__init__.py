"""What a site keeps, on Redis or SQLite."""

from radiofix_store.backends.base import StoreError
from radiofix_store.device_state import DeviceState
from radiofix_store.history.archive import HistoryError
from radiofix_store.history.records import TrackPoint
from radiofix_store.store import Store, open_database, open_store
from radiofix_store.tables.models import ModelFacts
from radiofix_store.tables.surveys import Surveyed, Visit

__all__ = [
    "DeviceState",
    "HistoryError",
    "ModelFacts",
    "Store",
    "StoreError",
    "Surveyed",
    "TrackPoint",
    "Visit",
    "open_database",
    "open_store",
]
