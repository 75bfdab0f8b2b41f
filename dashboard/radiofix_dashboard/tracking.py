"""Sending a scan to the workers as its device's agent would, and waiting for its location."""

import asyncio
import contextlib
import time
from collections.abc import Callable
from functools import partial
from weakref import WeakValueDictionary

from fastapi import HTTPException

from radiofix_broker import BrokerError, Location
from radiofix_broker.mqtt import Message
from radiofix_dashboard.feed import Feed
from radiofix_schemas import topics
from radiofix_schemas.frames import ScanFrame, encode
from radiofix_schemas.limits import MAX_FRAME_BYTES
from radiofix_schemas.liveness import RUNNING, condition
from radiofix_site.locating import NotLocatingError, Sender

ANSWER_SECONDS = 5.0
LOADING_SECONDS = 1.0  # between tries, while no worker has said that it has a model

_Outcome = Location | str | None  # or why the broker refused the scan; None if it took it


class Tracking:
    """A location tells its scan only by `t`, so a device has one scan under way at a time.

    That also keeps its scans in order among several workers.
    """

    def __init__(self, feed: Feed, site: str) -> None:
        self._feed, self._site = feed, site
        self._turns = WeakValueDictionary[str, asyncio.Lock]()
        self._awaited: dict[tuple[str, float], Callable[[Location], None]] = {}
        feed.on_location = self._note

    async def track(self, sender: Sender, frame: ScanFrame) -> Location:
        """The location that a worker gives a scan."""
        self._check_unclaimed(sender)
        turn = self._turns.setdefault(sender.names[0], asyncio.Lock())
        try:
            async with asyncio.timeout(ANSWER_SECONDS), turn:
                if "t" not in frame.model_fields_set:  # timed in its turn, so that it is not late
                    frame = frame.model_copy(update={"t": max(time.time() - (frame.age or 0), 0)})
                return await self._ask(sender, frame)
        except TimeoutError:
            problems = (worker.problem for worker in self._feed.workers() if worker.problem)
            cause = next(problems, "the device sends too fast, or Health says why scans are lost")
            raise NotLocatingError(f"no worker answered in {ANSWER_SECONDS:g} s: {cause}") from None

    def _check_unclaimed(self, sender: Sender) -> None:
        """Two sources of one device would pull its track to and fro."""
        advice = "; send this scan under another name, or with none"
        if sender.is_tag:
            raise HTTPException(409, f"that device is a tag, which receivers locate{advice}")
        agents, now = self._feed.statuses.of("status/agent"), time.time()
        if any(condition(agents.get(name), now) in RUNNING for name in sender.names):
            raise HTTPException(409, f"that device has an agent of its own running{advice}")

    async def _ask(self, sender: Sender, frame: ScanFrame) -> Location:
        if len(payload := encode(frame)) > MAX_FRAME_BYTES:
            raise HTTPException(413)
        # Under its oldest name, which workers know even if they have yet to learn of a renaming.
        message = Message(topics.topic(self._site, "scan", sender.names[0]), payload, qos=1)
        keys = [(name, frame.t) for name in (sender.device, *sender.names)]
        outcomes, loop = asyncio.Queue[_Outcome](), asyncio.get_running_loop()
        tell = partial(_tell, loop, outcomes)
        self._awaited |= dict.fromkeys(keys, tell)
        try:
            while True:
                patience = self._send(message, tell)
                with contextlib.suppress(TimeoutError):
                    async with asyncio.timeout(patience):
                        outcome = await outcomes.get()
                    if isinstance(outcome, Location):
                        return outcome
                    raise BrokerError(f"the broker did not take the scan: {outcome}")
        finally:
            for key in keys:
                self._awaited.pop(key, None)

    def _send(self, message: Message, tell: Callable[[_Outcome], None]) -> float | None:
        """Return the seconds after which to send it again, if workers may be loading the model."""
        connection, workers = self._feed.connection, self._feed.workers()
        if connection.connected and not workers:
            raise NotLocatingError("no worker is running, and only a worker can track a device")
        if not connection.publish(message, tell):
            raise connection.problem or BrokerError("the broker is not keeping up")
        return None if any("scan" in (one.models or ()) for one in workers) else LOADING_SECONDS

    def _note(self, location: Location) -> None:
        if tell := self._awaited.get((location.device, location.t)):
            tell(location)


def _tell(
    loop: asyncio.AbstractEventLoop, outcomes: asyncio.Queue[_Outcome], outcome: _Outcome
) -> None:
    if outcome is not None:
        with contextlib.suppress(RuntimeError):  # the server has stopped
            loop.call_soon_threadsafe(outcomes.put_nowait, outcome)
