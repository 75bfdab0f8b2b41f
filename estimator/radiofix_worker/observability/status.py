"""A worker's retained status on one site."""

from importlib import metadata

from radiofix_broker.mqtt.connection import Message
from radiofix_schemas.messages import Status
from radiofix_schemas.topics import topic
from radiofix_worker.observability.metrics import Metrics

STATUS_SECONDS = 10.0
EXPIRY_SECONDS = 600  # names are not reused, so old ones must not pile up on the broker
NO_MODEL = "waiting for a model"
_VERSION = metadata.version("radiofix")


def offline(site: str, name: str) -> Message:
    """The last will, which is also sent on a clean exit."""
    return _message(site, name, Status(online=False))


def online(
    site: str, name: str, now: float, metrics: Metrics, models: dict[str, str], problem: str | None
) -> Message:
    """The heartbeat."""
    status = Status(
        online=True,
        t=round(now, 3),
        interval=STATUS_SECONDS,
        version=_VERSION,
        problem=problem or (None if models else NO_MODEL),
        answered=metrics.total("answered", site=site),
        dropped=metrics.total("dropped", site=site),
        models=models,
    )
    return _message(site, name, status)


def _message(site: str, name: str, status: Status) -> Message:
    payload = status.model_dump_json(exclude_none=True).encode()
    return Message(
        topic(site, "status/worker", name), payload, 1, retain=True, expiry=EXPIRY_SECONDS
    )
