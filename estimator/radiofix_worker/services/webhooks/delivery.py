"""Working off the webhooks' queues, each on a thread of its own."""

import logging
import random
import threading
import time
from collections import Counter

from radiofix_store import Store, StoreError
from radiofix_store.tables.queues import Post
from radiofix_store.tables.webhooks import LANES, Lane, Outcome
from radiofix_worker.services.webhooks.posting import Failure, attempt

log = logging.getLogger(__name__)

FIRST_RETRY_SECONDS, LONGEST_RETRY_SECONDS = 1.0, 60.0
LONGEST_ASKED_SECONDS = 3_600.0  # that a Retry-After is heeded for
# A post that has been refused so often may be the cause itself, and lets the later ones go first.
REFUSALS, SET_ASIDE_SECONDS = 8, 300.0
GIVE_UP_DAYS = 3


class Deliveries:
    """Runs on the one worker of a site that evaluates its rules."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._senders: dict[tuple[str, Lane], _Sender] = {}

    def run(self) -> None:
        """See that each queue with anything in it has a sender for its webhook's address."""
        webhooks = self._store.webhooks
        urls = {webhook.name: webhook.url for webhook in webhooks.all()}
        for key, sender in list(self._senders.items()):
            if not sender.is_alive() or sender.url != urls.get(key[0]):
                self._senders.pop(key).leave.set()
        for name, url in urls.items():
            for lane in LANES:
                if (name, lane) not in self._senders and webhooks.queue(name, lane).count():
                    self._senders[name, lane] = _Sender(self._store, name, url, lane)
                    self._senders[name, lane].start()

    def stop(self) -> None:
        """Send no more. A post that is under way may be sent again by the next worker."""
        while self._senders:
            self._senders.popitem()[1].leave.set()


class _Sender(threading.Thread):
    """Sends a queue in order, and ends when that is empty."""

    def __init__(self, store: Store, name: str, url: str, lane: Lane) -> None:
        super().__init__(name="webhook", daemon=True)
        self.url, self.leave = url, threading.Event()
        self._site, self._webhooks = store.site_name, store.webhooks
        self._webhook, self._lane, self._queue = name, lane, store.webhooks.queue(name, lane)
        self._pause, self._refusals = 0.0, Counter[str]()
        self._aside_until: dict[str, float] = {}

    def run(self) -> None:
        try:
            while keys := self._queue.waiting():
                due = [k for k in keys if self._aside_until.get(k, 0.0) <= time.monotonic()]
                for key in due:
                    self._deliver(key)
                if self.leave.wait(0 if due else FIRST_RETRY_SECONDS):
                    return
        except StoreError:  # housekeeping tells of it, and the next round starts another sender
            return

    def _deliver(self, key: str) -> None:
        """Try until it is taken, set aside, erased or too old."""
        while not self.leave.is_set():
            post, webhook = self._queue.get(key), self._webhooks.get(self._webhook)
            if not (post and webhook):
                return
            failure = attempt(webhook, post)
            too_old = time.time() - post.queued > GIVE_UP_DAYS * 86_400
            if failure and too_old:
                failure = failure._replace(
                    text=f"gave up after {GIVE_UP_DAYS} days: {failure.text}"
                )
            self._note(post, failure)
            if not failure or too_old or self._lane == "tests":
                self._queue.remove([key])
                self._pause = self._pause if failure else 0.0
                return
            self._back_off(failure)
            self._refusals[key] += failure.answered
            if self._refusals[key] >= REFUSALS:
                self._aside_until[key] = time.monotonic() + SET_ASIDE_SECONDS
                return

    def _back_off(self, failure: Failure) -> None:
        if not self._pause:
            log.warning("site %s: webhook %s: %s", self._site, self._webhook, failure.text)
        self._pause = min(max(2 * self._pause, FIRST_RETRY_SECONDS), LONGEST_RETRY_SECONDS)
        asked = min(failure.retry_after, LONGEST_ASKED_SECONDS)
        self.leave.wait(max(self._pause * random.uniform(0.5, 1.0), asked))

    def _note(self, post: Post, failure: Failure | None) -> None:
        outcome = Outcome(t=time.time(), post=post.id, error=failure.text if failure else None)
        self._webhooks.note(self._webhook, "error" if failure else "delivery", outcome)
        if self._lane == "tests":
            self._webhooks.note(self._webhook, "test", outcome)
