"""Telling apart tags that left the factory with one beacon id."""

from collections.abc import Collection
from dataclasses import dataclass

# A phone that changes its address is heard by both for a moment, as proxies report in batches.
OVERLAP_SECONDS = 3.0
_MOST_ADDRESSES = 16


@dataclass
class _Sender:
    first_heard: float
    last_heard: float
    is_rival: bool = False


class Senders:
    """The addresses that carry one beacon id.

    One that follows another is the same device. If the earlier is heard again, they are two, and
    the earlier alone counts.
    """

    def __init__(self) -> None:
        self._senders: dict[str, _Sender] = {}  # the earliest first
        self.twins: list[str] = []
        """The address that counts and then its rivals, once it has any."""

    def follow(self, heard: Collection[str], now: float) -> str | None:
        """Which of the addresses that are heard now is the device's, if any."""
        senders = self._senders
        for address in heard:
            senders.setdefault(address, _Sender(now, now)).last_heard = now
        order = [*senders]
        recent = (one for one in order if now - senders[one].last_heard <= OVERLAP_SECONDS)
        own = next((one for one in recent if not senders[one].is_rival), None)
        if own and own in heard:
            for later in order[order.index(own) + 1 :]:
                senders[later].is_rival |= now - senders[later].first_heard > OVERLAP_SECONDS
            rivals = [one for one in order if senders[one].is_rival]
            self.twins = [own, *rivals] if rivals else []
        for old in [one for one in order if one != own][:-_MOST_ADDRESSES]:
            del senders[old]
        return own if own in heard else None
