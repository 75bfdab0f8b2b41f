"""Routes each message from the broker: to the queue, the survey writer or a site's receivers."""

from collections import Counter
from collections.abc import Mapping

from radiofix_broker.mqtt import Message
from radiofix_schemas import topics
from radiofix_schemas.limits import MAX_FRAME_BYTES
from radiofix_schemas.names import BadNameError
from radiofix_worker.clock import Clocks
from radiofix_worker.ingest.fair_queue import Arrival, FairQueue
from radiofix_worker.ingest.receivers import Receivers
from radiofix_worker.ingest.surveys import SurveyWriter
from radiofix_worker.observability.metrics import Metrics


class Router:
    """Does as little as it can, since under overload it sees far more than is ever answered."""

    def __init__(
        self,
        receivers: Mapping[str, Receivers],
        queue: FairQueue,
        surveys: SurveyWriter,
        metrics: Metrics,
        clocks: Clocks,
    ) -> None:
        self._receivers, self._queue, self._surveys = receivers, queue, surveys
        self._metrics, self._clocks = metrics, clocks
        self._received: Counter[tuple[str, str]] = Counter()

    def route(self, message: Message) -> None:
        """Queue a frame, or note a receiver's status."""
        try:
            source = topics.parse(message.topic)
        except BadNameError as error:
            self._metrics.drop(message.topic.split("/")[1], "bad_frame", f"bad topic: {error}")
            return
        if source.channel == "status/receiver":
            if not self._receivers[source.site].statuses.note(message, self._clocks.wall()):
                cause = f"bad status of receiver {source.name}"
                self._metrics.drop(source.site, "bad_frame", cause)
        elif message.payload and not message.retain:  # a retained frame is an old one
            self._received[source.site, source.channel] += 1
            payload = message.payload[: MAX_FRAME_BYTES + 1]  # enough to be refused as too large
            arrival = Arrival(source, payload, message.qos, self._clocks.monotonic())
            (self._surveys if source.channel == "survey" else self._queue).put(arrival)

    def update_metrics(self) -> None:
        """Add what has been received to the metrics."""
        while self._received:
            labels, count = self._received.popitem()
            self._metrics.received.labels(*labels).inc(count)
