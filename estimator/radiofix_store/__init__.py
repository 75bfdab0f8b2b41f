"""What a site keeps, on Redis or SQLite."""

from radiofix_store.backend import StoreError
from radiofix_store.history import TrackPoint
from radiofix_store.models import ModelFacts
from radiofix_store.record import Record
from radiofix_store.store import Store, open_database, open_store
from radiofix_store.surveys import Surveyed, Visit

__all__ = [
    "ModelFacts",
    "Record",
    "Store",
    "StoreError",
    "Surveyed",
    "TrackPoint",
    "Visit",
    "open_database",
    "open_store",
]
