"""Waiting for sockets, however many files the process has open."""

import selectors
from collections.abc import Iterable
from typing import Any

# select() refuses descriptors above 1,023, except on Windows, which has no poll().
_Selector = getattr(selectors, "PollSelector", selectors.SelectSelector)


def readable(links: Iterable[Any], timeout: float, *, or_writable: object = None) -> list[object]:
    """Those that can be read, once any can, or `or_writable` can be written, or time is up."""
    with _Selector() as selector:
        for link in links:
            selector.register(
                link, selectors.EVENT_READ | (selectors.EVENT_WRITE if link is or_writable else 0)
            )
        ready = selector.select(timeout)
    return [key.fileobj for key, events in ready if events & selectors.EVENT_READ]
