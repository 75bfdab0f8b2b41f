"""A log as Redis Streams: one stream, or one in each bucket."""

from collections.abc import Sequence
from dataclasses import dataclass

from radiofix_store.backends.base import Entry, Log
from radiofix_store.backends.redis import scripts
from radiofix_store.backends.redis.client import Client, Command
from radiofix_store.backends.redis.keys import bucket_of


@dataclass(frozen=True)
class RedisLog(Log):
    """An entry's id is `1-NUMBER`, so no clock has a say, and its one field is the device.

    A stream's cursors share its slot, so a failover or a wipe takes both back together.
    """

    client: Client
    streams: Sequence[str]
    readers: Sequence[str]

    def append(self, entries: Sequence[Entry]) -> None:
        self.client.run_all([("XADD", self._stream(e.device), "1-*", *e[:2]) for e in entries])

    def lag(self, reader: str) -> int:
        return sum(self._lags(reader, self.streams))

    def read(self, reader: str, limit: int, device: str | None = None) -> list[Entry]:
        streams = self.streams if device is None else [self._stream(device)]
        lags = self._lags(reader, streams)
        total = sum(lags)
        commands = [
            _script(scripts.READ, stream, reader, min(lag, -(-limit * lag // total)))
            for stream, lag in zip(streams, lags, strict=True)
            if lag
        ]
        entries = [
            Entry(name.decode(), packed, int(key[2:]))
            for reply in self.client.run_all(commands)
            for key, (name, packed) in reply
        ]
        return entries if device is None else [one for one in entries if one.device == device]

    def advance(self, entries: Sequence[Entry], *readers: str) -> None:
        last = {self._stream(entry.device): entry for entry in entries}
        moved = [part for name in self.readers for part in (name, int(name in readers))]
        self.client.run_all(
            [_script(scripts.ADVANCE, at, e.number, e.packed, *moved) for at, e in last.items()]
        )

    def erase(self, device: str) -> None:
        self.client.run(*_script(scripts.ERASE, self._stream(device), device))

    def _stream(self, device: str) -> str:
        return self.streams[bucket_of(device) % len(self.streams)]

    def _lags(self, reader: str, streams: Sequence[str]) -> list[int]:
        return self.client.run_all([_script(scripts.LAG, stream, reader) for stream in streams])


def _script(script: str, stream: str, *arguments: object) -> Command:
    return "EVAL", script, 2, stream, f"{stream}/cursors", *arguments
