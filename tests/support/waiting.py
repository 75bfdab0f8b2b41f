"""Waiting for a condition, in place of sleeping."""

import time


def wait_until(condition, what="a condition", timeout=60.0):
    """Call `condition` until it gives something true, and return that."""
    until = time.monotonic() + timeout
    while not (result := condition()):
        if time.monotonic() > until:
            raise TimeoutError(f"waited {timeout:g} s for {what() if callable(what) else what}")
        time.sleep(0.03)
    return result
