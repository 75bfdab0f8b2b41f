"""Answering concurrent requests in one batch, which costs little more than one of them."""

import asyncio
from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

from fastapi.concurrency import run_in_threadpool

Asked = TypeVar("Asked")
Answered = TypeVar("Answered")


class Gatherer(Generic[Asked, Answered]):
    """Those that come while a batch runs make the next, as in a group commit. None waits to fill.

    If a batch fails, only the request that ran it is told so, and the others try again alone.
    """

    def __init__(self, answer: Callable[[Sequence[Asked]], Sequence[Answered]]) -> None:
        self._answer, self._turn = answer, asyncio.Lock()
        self._waiting: dict[asyncio.Future[Answered], Asked] = {}

    async def __call__(self, asked: Asked) -> Answered:
        """The answer to one request."""
        own: asyncio.Future[Answered] = asyncio.Future()
        self._waiting[own] = asked
        async with self._turn:
            if not own.done():
                batch = {own: asked}
                if own in self._waiting:
                    batch, self._waiting = self._waiting, {}
                answers = await run_in_threadpool(self._answer, [*batch.values()])
                for future, answer in zip(batch, answers, strict=True):
                    future.set_result(answer)
        return own.result()
