"""Work that goes on beside the batches. A new service is a file, and a line in SERVICES."""

from radiofix_worker.services.alerts import Alerting
from radiofix_worker.services.base import Service
from radiofix_worker.services.health import HealthWatch
from radiofix_worker.services.history import HistoryWriter
from radiofix_worker.services.home_assistant.service import HomeAssistant
from radiofix_worker.services.housekeeping import Housekeeper
from radiofix_worker.services.receiver_rooms import RoomFollower
from radiofix_worker.services.relearning import Relearner
from radiofix_worker.services.retained import Retained
from radiofix_worker.services.surveys import SurveyStoring
from radiofix_worker.services.webhooks.service import Sender

SERVICES: list[type[Service]] = [
    Housekeeper,
    SurveyStoring,
    Retained,
    RoomFollower,
    HistoryWriter,
    Alerting,
    Sender,
    Relearner,
    HomeAssistant,
    HealthWatch,
]
