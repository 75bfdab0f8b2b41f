"""What the benchmarks of reports share: each kind of store, and the time of a whole command."""

import resource
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from radiofix_store import open_store
from tests.support.postgres import Postgres
from tests.support.processes import run_radiofix
from tests.support.servers import Redis

RUNS = 5


def empty_stores() -> Iterator[tuple[str, str]]:
    """Where history is kept, and the URL of a store that keeps it there until the next is taken."""
    with tempfile.TemporaryDirectory() as folder:
        yield "SQLite", f"sqlite:///{folder}/store.db"
    with Redis() as redis:
        yield "Redis", redis.url
    with Redis() as redis, Postgres() as postgres:
        with open_store(redis.url) as store:
            store.site_settings.change({"history": postgres.url})
        yield "PostgreSQL", redis.url


def timed_report(*arguments: object) -> str:
    """A command's rows and median time. The CPU time leaves out the server's."""
    runs = []
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder, "report.csv")
        for _ in range(RUNS):
            began, used = time.perf_counter(), _cpu_of_children()
            run_radiofix(*arguments, "-o", output)
            runs.append((time.perf_counter() - began, _cpu_of_children() - used))
        rows = output.read_bytes().count(b"\n") - 1
    wall, cpu = (sorted(own)[RUNS // 2] for own in zip(*runs, strict=True))
    return f"{rows:,} rows in {wall:.2f} s ({cpu:.2f} s of CPU)"


def _cpu_of_children() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
