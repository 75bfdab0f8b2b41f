"""One session's subscriptions, shared where the broker really serves them so."""

import logging
import math
import secrets
import time
from collections.abc import Callable
from typing import NamedTuple

from paho.mqtt.reasoncodes import ReasonCode

from radiofix_broker.mqtt.client import Client
from radiofix_schemas.topics import ROOT

log = logging.getLogger(__name__)

ECHO_SECONDS = 0.5  # for a test message to come back, once the broker has taken it


class Subscription(NamedTuple):
    """How a filter is subscribed to."""

    qos: int
    share: str | None = None
    optional: bool = False


class Subscriptions:
    """A plain subscription stands in for a shared one that is refused or delivers nothing."""

    def __init__(self, client: Client, on_refused: Callable[[str], None]) -> None:
        self.refused: dict[str, str] = {}
        """The cause, by filter."""
        self._client, self._on_refused = client, on_refused
        self._wanted: dict[str, Subscription] = {}
        self._held: dict[str, str] = {}  # each filter as it was sent
        self._asked: dict[int | None, tuple[str, str]] = {}  # by packet id: the filter, and as sent
        self._sharing = client.mqtt5
        self._no_sharing: str | None = None  # why not
        self._warned = False
        self._trial: _ShareTrial | None = None

    @property
    def settled(self) -> bool:
        """Whether the broker has answered every request, and any trial has had its time."""
        return not (self._asked or (self._trial and self._trial.running))

    def never_share(self, cause: str) -> None:
        """Make only plain subscriptions. Call it before the first."""
        if self._sharing:
            self._sharing, self._no_sharing = False, cause

    def add(self, topic_filter: str, wanted: Subscription) -> None:
        """Ask for the messages that match a filter, in place of an earlier share of them."""
        self._wanted[topic_filter] = wanted
        if wanted.share and self._no_sharing:
            self._warn(self._no_sharing)
        share = wanted.share if self._sharing else None
        self._ask(topic_filter, share)
        if share and not self._trial and topic_filter.startswith(f"{ROOT}/"):
            self._trial = _ShareTrial(self._client, topic_filter.split("/")[1], share)

    def remove(self, topic_filter: str) -> None:
        """End a subscription, if there is one."""
        self._wanted.pop(topic_filter, None)
        self.refused.pop(topic_filter, None)
        if whole := self._held.pop(topic_filter, None):
            self._asked[self._client.unsubscribe(whole)[1]] = (topic_filter, "")

    def answered(self, packet_id: int, answer: ReasonCode | None) -> None:
        """Take in the broker's answer to any request."""
        if self._trial:
            self._trial.answered(packet_id)
        topic_filter, whole = self._asked.pop(packet_id, ("", ""))
        if answer is None or whole != self._held.get(topic_filter):
            return
        if not answer.is_failure:
            self.refused.pop(topic_filter, None)
            return
        del self._held[topic_filter]
        if whole != topic_filter:
            self._warn(f"refused a shared subscription to {topic_filter} ({answer})")
            self._ask(topic_filter, None)
        elif not self._wanted[topic_filter].optional:
            cause = f"the broker refused to subscribe to {topic_filter}: {answer}"
            self.refused[topic_filter] = cause
            self._on_refused(cause)

    def is_echo(self, topic: str) -> bool:
        """Whether a message is the trial's own, which is then noted."""
        return self._trial is not None and self._trial.heard(topic)

    def review(self) -> None:
        """Act on the trial. An echo that was only slow brings sharing back."""
        if not self._trial or self._sharing != self._trial.failed():
            return
        self._sharing = not self._sharing
        if self._sharing:
            log.info("the broker's shared subscriptions work after all")
        else:
            self._warn("delivers nothing on a shared subscription")
        for topic_filter, wanted in list(self._wanted.items()):
            if wanted.share:
                self.add(topic_filter, wanted)

    def _warn(self, cause: str) -> None:
        if not self._warned:
            log.warning(
                "the broker %s, so this worker takes every scan, and a second would answer each"
                " again: run one worker, or a broker that serves $share/, such as Mosquitto 2",
                cause,
            )
        self._warned = True

    def _ask(self, topic_filter: str, share: str | None) -> None:
        whole = f"$share/{share}/{topic_filter}" if share else topic_filter
        if (before := self._held.get(topic_filter, whole)) != whole:
            self._asked[self._client.unsubscribe(before)[1]] = (topic_filter, "")
        self._held[topic_filter] = whole
        packet_id = self._client.subscribe(whole, self._wanted[topic_filter].qos)[1]
        self._asked[packet_id] = (topic_filter, whole)


class _ShareTrial:
    """Sends itself an empty message through a shared subscription, and one through a plain one.

    Sharing has failed if only the second comes back. If neither does, the ACL forbids the trial.
    Both are at QoS 0, so that such a refusal is not reported as a fault.
    """

    def __init__(self, client: Client, site: str, share: str) -> None:
        self.running = True
        self._client = client
        stem = f"{ROOT}/{site}/status/trial/{secrets.token_hex(4)}"
        self._topics = self._shared, self._plain = f"{stem}/shared", f"{stem}/plain"
        self._echoed: dict[str, float] = {}
        self._sent_at = math.inf
        self._packet_id = client.subscribe(
            [(f"$share/{share}/{self._shared}", 0), (self._plain, 0)]
        )[1]

    def answered(self, packet_id: int) -> None:
        if packet_id == self._packet_id:
            self._packet_id, self._sent_at = None, time.monotonic()
            for topic in self._topics:
                self._client.publish(topic)

    def heard(self, topic: str) -> bool:
        if own := topic in self._topics:
            self._echoed[topic] = time.monotonic()
        return own

    def failed(self) -> bool:
        worked = self._shared in self._echoed
        overdue = time.monotonic() > self._echoed.get(self._plain, self._sent_at) + ECHO_SECONDS
        self.running = not (worked or overdue)
        return overdue and not worked and self._plain in self._echoed
