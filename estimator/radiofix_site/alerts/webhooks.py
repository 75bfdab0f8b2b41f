"""Setting webhooks up, and queueing what is to be posted to them."""

import hashlib
import json
import secrets
import time
from collections.abc import Sequence
from datetime import UTC, datetime

from pydantic import BaseModel, Field

from radiofix_schemas.errors import RadiofixError, unknown
from radiofix_schemas.messages import Alert, Event
from radiofix_schemas.webhooks import MAX_WEBHOOKS, Endpoint, Webhook, new_secret
from radiofix_store import Store
from radiofix_store.tables.queues import Appended, Post
from radiofix_store.tables.webhooks import Lane, Outcome

MAX_WAITING = 100_000  # alerts, and as many events, for one webhook
OVERLAP_HOURS = 24.0  # for which a replaced secret goes on signing
TEST_SECONDS = 25.0  # for a worker to take over, and for the endpoint's time-out


class WebhookReport(Endpoint, frozen=True):
    """A webhook without its secret, and how its deliveries go."""

    disabled: bool = Field(description="It has answered 410 Gone; saving it enables it again")
    copied: bool = Field(description="It came from another site, and is off until it is saved")
    waiting: int
    delivered: float | None = Field(description="When it last took a post")
    failed: float | None = Field(description="When an attempt last failed")
    error: str | None = Field(description="Why")

    @property
    def failing(self) -> bool:
        """Whether it is disabled, or posts wait and the latest attempt failed."""
        return self.disabled or (self.waiting > 0 and (self.failed or 0) > (self.delivered or 0))


class _Test(BaseModel):
    id: str = Field(default_factory=lambda: secrets.token_hex(8))
    t: float = Field(default_factory=time.time)
    text: str = "This is a test of the webhook."


def set_webhook(store: Store, endpoint: Endpoint) -> str | None:
    """Add or change a webhook. Return the secret of a new one; one that exists keeps its own."""
    if old := store.webhooks.get(endpoint.name):
        on = {"disabled": False, "copied": False}
        store.webhooks.put(old.model_copy(update=dict(endpoint) | on))
        return None
    if len(store.webhooks.all()) >= MAX_WEBHOOKS:
        raise RadiofixError(f"a site can have at most {MAX_WEBHOOKS} webhooks")
    store.webhooks.put(new := Webhook(**dict(endpoint)))
    return new.secret


def enable_webhook(store: Store, name: str) -> bool:
    """Have alerts posted to a webhook that is off. Say whether it was."""
    if (webhook := _existing(store, name)).disabled:
        set_webhook(store, Endpoint(**dict(webhook)))
    return webhook.disabled


def rotate_secret(store: Store, name: str, hours: float = OVERLAP_HOURS) -> str:
    """Give a webhook a new secret. For some hours, posts are also signed with the last."""
    old, secret = _existing(store, name), new_secret()
    former = {"former_secret": old.secret, "former_until": time.time() + hours * 3_600}
    store.webhooks.put(old.model_copy(update={"secret": secret} | former))
    return secret


def remove_webhook(store: Store, name: str) -> None:
    """Remove it with all that waits for it."""
    _existing(store, name)
    store.webhooks.remove(name)
    store.alerts.interrupt()  # or a round that is under way could queue more
    store.webhooks.clear(name)


def webhook_reports(store: Store) -> list[WebhookReport]:
    """By name."""
    reports, kept = [], store.webhooks
    for one in kept.all():
        delivery, error = kept.outcome(one.name, "delivery"), kept.outcome(one.name, "error")
        reports.append(
            WebhookReport(
                **one.model_dump(exclude={"disabled"}),
                disabled=one.disabled and not one.copied,
                waiting=kept.queue(one.name, "alerts").count()
                + kept.queue(one.name, "events").count(),
                delivered=delivery.t if delivery else None,
                failed=error.t if error else None,
                error=error.error if error else None,
            )
        )
    return reports


def try_webhook(store: Store, name: str) -> None:
    """Have a worker post a test, as it would an alert. Raise the error if that fails."""
    _existing(store, name)
    queue, post = store.webhooks.queue(name, "tests"), _post(store, "test", None, _Test())
    queue.add(post)
    give_up = time.monotonic() + TEST_SECONDS
    while not (outcome := store.webhooks.outcome(name, "test")) or outcome.post != post.id:
        if time.monotonic() > give_up:
            queue.remove(queue.oldest())
            raise RadiofixError("no worker has sent the test; check that one is running")
        time.sleep(0.1)
    if outcome.error:
        raise RadiofixError(f"the test failed: {outcome.error}")


def queued(store: Store, alerts: Sequence[Alert], events: Sequence[Event]) -> Appended:
    """What to append so that these are posted. A queue that is full takes no more, and says so."""
    posts: Appended = {}
    device_id = store.names.get().devices.id
    for webhook in store.webhooks.all() if alerts or events else ():
        wanted = events if webhook.events else ()
        lanes: dict[Lane, Sequence[Alert | Event]] = {"alerts": alerts, "events": wanted}
        for lane, messages in lanes.items():
            queue, kind = store.webhooks.queue(webhook.name, lane), lane.removesuffix("s")
            if not messages or webhook.disabled:
                continue
            if queue.count() >= MAX_WAITING:
                cause = f"{MAX_WAITING:,} {lane} wait, so newer ones were dropped"
                store.webhooks.note(
                    webhook.name, "error", Outcome(t=time.time(), post="", error=cause)
                )
            else:
                posts |= queue.adding(
                    _post(store, f"{kind}.{m.type}", m.device and device_id(m.device), m)
                    for m in messages
                )
    return posts


def _post(store: Store, kind: str, device: str | None, message: Alert | Event | _Test) -> Post:
    """An event's id holds a device's name, which a header could not."""
    digest = hashlib.sha256(f"{store.site_name}/{message.id}".encode()).hexdigest()
    body = {
        "type": kind,
        "timestamp": datetime.fromtimestamp(message.t, UTC).isoformat(timespec="milliseconds"),
        "site": store.site_name,
        "data": message.model_dump(),
    }
    return Post(f"msg_{digest[:32]}", device, json.dumps(body, separators=(",", ":")).encode())


def _existing(store: Store, name: str) -> Webhook:
    if not (webhook := store.webhooks.get(name)):
        raise unknown("webhook", name, (one.name for one in store.webhooks.all()))
    return webhook
