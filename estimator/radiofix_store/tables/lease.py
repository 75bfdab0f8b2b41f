"""Lets one worker at a time do a job. It only spares effort: two may both hold it for a moment."""

import json
import secrets

from radiofix_store.backends.base import KeyValueStore


class Lease:
    """Times are on the site's clock."""

    def __init__(self, kv: KeyValueStore, job: str, seconds: float) -> None:
        self._kv, self._cell, self._seconds = kv, ("workers", job), seconds
        self._holder, self._written = secrets.token_hex(8), b""
        self._taken = -float("inf")

    def hold(self, now: float, *, able: bool = True) -> bool:
        """Take or renew it, unless another worker has it. One that is `able` displaces one not."""
        if abs(now - self._taken) < self._seconds / 3:
            return True
        stored = self._kv.get(*self._cell)
        holder, taken, *unable = json.loads(stored) if stored else (None, -float("inf"))
        if holder != self._holder and abs(now - taken) < self._seconds and not (able and unable):
            return False
        self._written = json.dumps([self._holder, now, *([] if able else ["unable"])]).encode()
        changes, expect = {self._cell: self._written}, (self._cell, stored)
        if held := self._kv.write(changes, expect=expect, durable=False, when_full=True):
            self._taken = now
        return held

    def release(self) -> None:
        """Let another take it at once."""
        self._taken = -float("inf")
        if self._written:
            self._kv.write({self._cell: None}, expect=(self._cell, self._written), durable=False)
