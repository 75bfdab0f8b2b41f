"""Waiting for sockets, however many files the process has open."""

import select
from collections.abc import Sequence
from typing import Any


def readable(links: Sequence[Any], timeout: float, *, or_writable: object = None) -> list[object]:
    """Those that can be read, once any can, or `or_writable` can be written, or time is up."""
    timeout = max(timeout, 0)
    # select() refuses descriptors above 1,023, except on Windows, which has no poll().
    if not hasattr(select, "poll"):
        writing: list[Any] = [or_writable] if or_writable else []
        return list(select.select(links, writing, [], timeout)[0])
    poll = select.poll()
    for link in links:
        poll.register(link, select.POLLIN | select.POLLOUT * (link is or_writable))
    ready = [number for number, events in poll.poll(1e3 * timeout) if events != select.POLLOUT]
    return [link for link in links if link.fileno() in ready]
