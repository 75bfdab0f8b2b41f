"""Works off the webhooks' queues."""

import logging
import random
import time
from collections import Counter
from collections.abc import Collection
from typing import cast

from radiofix_schemas.webhooks import Webhook
from radiofix_store.tables.queues import Post
from radiofix_store.tables.webhooks import LANES, Lane, Outcome
from radiofix_worker.pipeline.pipeline import Pipeline
from radiofix_worker.pipeline.snapshot import SiteSnapshot
from radiofix_worker.services.base import Service
from radiofix_worker.services.webhooks.posting import Failure, attempt

log = logging.getLogger(__name__)

FIRST_RETRY_SECONDS, LONGEST_RETRY_SECONDS = 1.0, 60.0
LONGEST_ASKED_SECONDS = 3_600.0  # that a Retry-After is heeded for
# A post that has been refused so often may be the cause itself, and lets the later ones go first.
REFUSALS, SET_ASIDE_SECONDS = 8, 300.0
GIVE_UP_DAYS = 3


class Sender(Service):
    """There is one for each queue, so that a slow endpoint delays only its own posts."""

    name, seconds, stuck_seconds = "webhook", 0.25, 300.0

    @staticmethod
    def parts(snapshot: SiteSnapshot) -> Collection[str]:
        return [f"{webhook.name}/{lane}" for webhook in snapshot.webhooks for lane in LANES]

    def __init__(self, pipeline: Pipeline, part: str) -> None:
        super().__init__(pipeline, part)
        self._webhook, _, lane = part.partition("/")
        self._webhooks, self._lane = self.site.store.webhooks, cast("Lane", lane)
        self._queue = self._webhooks.queue(self._webhook, self._lane)
        self._pause, self._retry_at, self._url = 0.0, 0.0, ""
        self._refusals = Counter[str]()
        self._aside_until: dict[str, float] = {}

    def run(self) -> bool:
        """Try the first post."""
        if not (
            (first := self._queue.oldest(1)) and (webhook := self._webhooks.get(self._webhook))
        ):
            self._refusals.clear()
            self._aside_until.clear()
            return False
        post, now = Post.of(first[0]), time.monotonic()
        if webhook.url != self._url:
            self._url, self._pause, self._retry_at, self._aside_until = webhook.url, 0.0, 0.0, {}
        self._aside_until = {key: until for key, until in self._aside_until.items() if until > now}
        if post.id in self._aside_until:
            if self._queue.count() <= len(self._aside_until):
                return False
            self._queue.add(post)
        elif self._lane == "tests" or not webhook.disabled:
            if now < self._retry_at or not self._is_done_with(webhook, post):
                return False
            del self._refusals[post.id]
        self._queue.remove(first)
        return True

    def _is_done_with(self, webhook: Webhook, post: Post) -> bool:
        failure = attempt(webhook, post)
        too_old = time.time() - post.queued > GIVE_UP_DAYS * 86_400
        error = failure.text if failure else None
        if failure and too_old:
            error = f"gave up after {GIVE_UP_DAYS} days: {error}"
        outcome = Outcome(t=time.time(), post=post.id, error=error)
        self._webhooks.note(webhook.name, "error" if failure else "delivery", outcome)
        if self._lane == "tests":
            self._webhooks.note(webhook.name, "test", outcome)
        elif not failure:
            self._pause = 0.0
        elif failure.gone:
            log.warning("site %s: webhook %s is disabled: %s", self.site.name, webhook.name, error)
            self._webhooks.disable(webhook)
            return False
        elif not too_old:
            self._back_off(post, failure)
            return False
        return True

    def _back_off(self, post: Post, failure: Failure) -> None:
        if not self._pause:
            log.warning("site %s: webhook %s: %s", self.site.name, self._webhook, failure.text)
        self._pause = min(max(2 * self._pause, FIRST_RETRY_SECONDS), LONGEST_RETRY_SECONDS)
        asked, now = min(failure.retry_after, LONGEST_ASKED_SECONDS), time.monotonic()
        self._retry_at = now + max(self._pause * random.uniform(0.5, 1.0), asked)
        self._refusals[post.id] += failure.answered
        if self._refusals[post.id] >= REFUSALS:
            self._aside_until[post.id] = now + SET_ASIDE_SECONDS
