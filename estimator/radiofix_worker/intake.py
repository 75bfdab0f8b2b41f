"""Where each message from the broker goes first."""

from collections import Counter
from collections.abc import Callable, Mapping

from pydantic import ValidationError

from radiofix_broker.connection import Message
from radiofix_schemas import topics
from radiofix_schemas.limits import MAX_FRAME_BYTES
from radiofix_schemas.messages import Status
from radiofix_schemas.names import BadNameError, transmitter_id
from radiofix_worker.inbox import Arrival, Inbox
from radiofix_worker.metrics import Metrics
from radiofix_worker.site_worker import SiteWorker
from radiofix_worker.surveys import SurveyWriter


class Intake:
    """Does as little as it can, since under overload it sees far more than is ever answered."""

    def __init__(
        self,
        sites: Mapping[str, SiteWorker],
        inbox: Inbox,
        surveys: SurveyWriter,
        metrics: Metrics,
        clock: Callable[[], float],
    ) -> None:
        self._sites, self._inbox, self._surveys = sites, inbox, surveys
        self._metrics, self._clock = metrics, clock
        self._received: Counter[tuple[str, str]] = Counter()

    def take(self, message: Message) -> None:
        """Queue a frame, or note a receiver's status."""
        try:
            source = topics.parse(message.topic)
        except BadNameError as error:
            self._metrics.drop(message.topic.split("/")[1], "bad_frame", f"bad topic: {error}")
            return
        if source.channel == "status/receiver":
            self._note_status(source, message.payload)
        elif message.payload and not message.retain:  # a retained frame is an old one
            self._received[source.site, source.channel] += 1
            payload = message.payload[: MAX_FRAME_BYTES + 1]  # enough to be refused as too large
            arrival = Arrival(source, payload, message.qos, self._clock())
            (self._surveys if source.channel == "survey" else self._inbox).put(arrival)

    def report(self) -> None:
        """Add what has been received to the metrics."""
        while self._received:
            labels, count = self._received.popitem()
            self._metrics.received.labels(*labels).inc(count)

    def _note_status(self, source: topics.Topic, payload: bytes) -> None:
        try:
            receiver = transmitter_id(source.name)
            status = Status.model_validate_json(payload) if payload else None
        except (BadNameError, ValidationError):
            self._metrics.drop(source.site, "bad_frame", f"bad status of receiver {source.name}")
        else:
            self._sites[source.site].receivers.note_status(receiver, status, self._clock())
