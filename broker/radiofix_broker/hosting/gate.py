"""Keeps the embedded broker from accepting a scan that its own worker would miss."""

from radiofix_broker.hosting.shedding import SCAN_TOPIC


class Gate:
    """Each channel of scans is open while a client named `username` subscribes to it."""

    def __init__(self, username: str) -> None:
        self.username = username
        self._readers: dict[str, object] = {}

    def holds(self, topic: str) -> bool:
        """Whether a message must wait, unacknowledged."""
        scan = SCAN_TOPIC.fullmatch(topic)
        return scan is not None and scan["channel"] not in self._readers

    def subscribed(self, client: object, username: str | None, topic_filter: str) -> None:
        """Note a new subscription."""
        if username == self.username and (scan := SCAN_TOPIC.fullmatch(topic_filter)):
            self._readers[scan["channel"]] = client

    def unsubscribed(self, client: object, topic_filter: str) -> None:
        """Note the end of one."""
        scan = SCAN_TOPIC.fullmatch(topic_filter)
        if scan and self._readers.get(scan["channel"]) is client:
            del self._readers[scan["channel"]]
