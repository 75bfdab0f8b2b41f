"""Work that goes on beside a connection."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

log = logging.getLogger(__name__)

LOG_SECONDS = 10.0


@contextmanager
def repeating(action: Callable[[], None], seconds: float) -> Iterator[None]:
    """Call `action` at this interval, on a thread of its own, until the block ends.

    An exception is logged, and does not end it.
    """
    done = threading.Event()

    def repeat() -> None:
        quiet_until = 0.0
        while not done.wait(seconds):
            try:
                action()
            except Exception:
                if time.monotonic() >= quiet_until:
                    quiet_until = time.monotonic() + LOG_SECONDS
                    log.exception("a background task failed, and carries on")

    thread = threading.Thread(target=repeat, daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
