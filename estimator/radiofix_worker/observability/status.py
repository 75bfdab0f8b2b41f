"""A worker's retained status on one site."""

from collections.abc import Collection
from importlib import metadata

from radiofix_broker.client import statuses
from radiofix_broker.mqtt import Message
from radiofix_schemas import liveness
from radiofix_schemas.topics import topic
from radiofix_worker.observability.metrics import Metrics

STATUS_SECONDS = 10.0
EXPIRY_SECONDS = 600  # names are not reused, so old ones must not pile up on the broker
NO_MODEL = liveness.NO_MODEL
_VERSION = metadata.version("radiofix")


def offline(site: str, name: str) -> Message:
    """The last will, which is also sent on a clean exit."""
    own = topic(site, "status/worker", name)
    return statuses.status_message(own, statuses.OFFLINE, EXPIRY_SECONDS)


def online(
    site: str,
    name: str,
    now: float,
    metrics: Metrics,
    *,
    models: dict[str, str],
    deaf: Collection[str],
    problem: str | None,
) -> Message:
    """The heartbeat."""
    status = statuses.online(
        t=round(now, 3),
        interval=STATUS_SECONDS,
        version=_VERSION,
        problem=problem or (None if models else NO_MODEL),
        answered=metrics.total("answered", site=site),
        dropped=metrics.total("dropped", site=site),
        models=models,
        deaf=sorted(deaf) or None,
    )
    return statuses.status_message(topic(site, "status/worker", name), status, EXPIRY_SECONDS)
