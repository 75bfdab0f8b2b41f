"""Waiting for a condition, in place of sleeping."""

import time


def wait_until(condition, what="a condition", timeout=60.0):
    """Call `condition` until it gives something true, and return that.

    A long wait polls less often, since a condition may cost a request or a query.
    """
    began = time.monotonic()
    while not (result := condition()):
        if (waited := time.monotonic() - began) > timeout:
            raise TimeoutError(f"waited {timeout:g} s for {what() if callable(what) else what}")
        time.sleep(min(max(waited / 20, 0.03), 0.25))
    return result
