"""One round of relearning, in a process of its own, which ends with its parent.

On a thread it would hold the GIL while scans wait. The parent writes the job as a line of JSON,
since a store's URL may hold a password, and keeps the pipe open. The child answers with a line.
"""

import json
import os
import subprocess
import sys
import threading
from contextlib import suppress

from radiofix_schemas.changes import tally
from radiofix_schemas.errors import RadiofixError
from radiofix_schemas.frames import Kind

_NICENESS = 10


class RelearningProcess:
    """Starts at once."""

    def __init__(self, store_url: str, site: str, kind: Kind) -> None:
        self._child = subprocess.Popen(
            [sys.executable, "-P", "-c", f"import {__name__} as job; job.main()"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            encoding="ascii",
            env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
            start_new_session=True,  # Ctrl-C is for the parent
        )
        print(json.dumps([store_url, site, kind]), file=self._child.stdin, flush=True)

    @property
    def running(self) -> bool:
        """Whether it is still at work."""
        return self._child.poll() is None

    def end(self) -> dict[str, str]:
        """Stop it if need be. The result starts with `updated` or `failed`, or is empty."""
        self._child.kill()
        answer = self._child.communicate()[0]
        return json.loads(answer) if answer.endswith("\n") else {"failed": "its process ended"}


def _run() -> dict[str, str]:
    store_url, site, kind = json.loads(sys.stdin.readline())
    threading.Thread(target=_end_with_parent, daemon=True).start()
    with suppress(AttributeError):  # Windows has no nice
        os.nice(_NICENESS)
    from radiofix_site.modelling.relearning import relearn_site
    from radiofix_store import open_store

    try:
        with open_store(store_url, site) as store:
            outcome = relearn_site(store, kind)
    except RadiofixError as error:
        return {"failed": str(error)[:1_000]}
    changes = tally(outcome.repaired) or "calibrated"
    return {"updated": outcome.update.id, "changes": changes} if outcome.update else {}


def _end_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


def main() -> None:
    """The child's side."""
    print(json.dumps(_run()))  # noqa: T201
