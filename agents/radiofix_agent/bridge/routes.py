"""Finding the sources that a topic belongs to."""

from collections.abc import Iterable, Iterator
from typing import Any

from radiofix_agent.bridge.report import Source
from radiofix_broker.mqtt.wire import FilterTree


class Routes:
    """Maps topic filters to sources. If two sources share a filter, the later one wins."""

    def __init__(self, site: str, sources: Iterable[Source]) -> None:
        self.filters = {
            each.replace("{site}", site): one for one in sources for each in one.filters
        }
        """The topics to subscribe to, each with its source."""
        self._tree: Any = FilterTree()  # type: ignore[no-untyped-call]
        for topic_filter, source in self.filters.items():
            self._tree[topic_filter] = source

    def matching(self, topic: str) -> Iterator[Source]:
        """Those that take a topic."""
        yield from self._tree.iter_match(topic)
