"""`POST locate` on real scans: its error beside that of `radiofix locate`, and its speed.

One dashboard and one worker run on Mosquitto and Redis. Name data sets to run only those.
The bare route is `GET /api/session` with no token, which reads nothing.
"""

import asyncio
import json
import re
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import ExitStack, asynccontextmanager
from itertools import cycle, islice
from pathlib import Path

import numpy as np
import pandas as pd
import psutil

from benchmarks.real_sets import Case, cases
from radiofix_site.tokens import Tokens
from radiofix_store import open_store
from tests.support.fits import cached_fit
from tests.support.fixtures import SHARED
from tests.support.processes import run_radiofix, start_radiofix
from tests.support.servers import HOST, Mosquitto, Redis, free_port

SETS = ("dsi1", "wifine", "mall")
CONNECTIONS = 64
DEVICES = 600  # at the target rate, and a fifteenth of them at the light one, each scans every 2 s
SECONDS = 6
LIGHT, TARGET = 20, 300  # requests a second
BARE = f"GET /api/session HTTP/1.1\r\nHost: {HOST}\r\n\r\n".encode()

Ask = Callable[[bytes], Awaitable[bytes]]


@asynccontextmanager
async def _client(port: int):  # noqa: ANN202
    """Sends ready-made requests over kept connections. An HTTP library would take a whole core."""
    pool = asyncio.LifoQueue()
    for _ in range(CONNECTIONS):
        pool.put_nowait(None)

    async def ask(request: bytes) -> bytes:
        link = await pool.get()
        if not link or link[0].at_eof():
            link = await asyncio.open_connection(HOST, port)
        link[1].write(request)
        head = await link[0].readuntil(b"\r\n\r\n")
        body = await link[0].readexactly(int(re.search(rb"content-length: (\d+)", head)[1]))
        pool.put_nowait(link)
        if not head.startswith(b"HTTP/1.1 200"):
            raise RuntimeError(body.decode())
        return body

    yield ask
    while not pool.empty():
        if link := pool.get_nowait():
            link[1].close()


def _request(token: str, **fields: object) -> bytes:
    body = json.dumps(fields)
    return (
        f"POST /api/sites/default/locate HTTP/1.1\r\nHost: {HOST}\r\n"
        f"Authorization: Bearer {token}\r\nContent-Length: {len(body)}\r\n\r\n{body}"
    ).encode()


async def _paced(ask: Ask, requests: Iterator[bytes], rate: float) -> np.ndarray:
    """Milliseconds for each, which is sent on time even while earlier ones wait."""

    async def timed(request: bytes) -> float:
        sent = time.perf_counter()
        await ask(request)
        return time.perf_counter() - sent

    began, tasks = time.perf_counter(), []
    for number, request in enumerate(islice(requests, int(rate * SECONDS))):
        await asyncio.sleep(began + number / rate - time.perf_counter())
        tasks.append(asyncio.create_task(timed(request)))
    return 1000 * np.array(await asyncio.gather(*tasks))


async def _most(ask: Ask, requests: Iterator[bytes]) -> float:
    """Answers a second, when each connection asks again at once."""
    began = time.perf_counter()

    async def again_and_again() -> int:
        count = 0
        while time.perf_counter() < began + SECONDS:
            await ask(next(requests))
            count += 1
        return count

    counts = await asyncio.gather(*(again_and_again() for _ in range(CONNECTIONS)))
    return sum(counts) / (time.perf_counter() - began)


async def _speed(ask: Ask, case: Case, tokens: Sequence[str], server: psutil.Process) -> None:
    scans = [case.test.readings(row) for row in range(len(case.test))]
    some = list(zip(range(DEVICES), cycle(scans), cycle(tokens)))
    kinds = {
        "bare route": [BARE],
        "no device": [_request(token, rssi=rssi) for _, rssi, token in some],
        "device": [_request(token, rssi=rssi, device=f"app-{n}") for n, rssi, token in some],
    }
    bare = 0.0
    for name, requests in kinds.items():
        light = np.median(await _paced(ask, cycle(requests[: 2 * LIGHT]), LIGHT))
        used = sum(server.cpu_times()[:2])
        loaded = await _paced(ask, cycle(requests), TARGET)
        cpu = 1000 * (sum(server.cpu_times()[:2]) - used) / len(loaded)
        most = await _most(ask, cycle(requests))
        bare = bare or most
        print(
            f"  {name}: median {light:.1f} ms at {LIGHT} a second; at {TARGET},"
            f" {np.median(loaded):.1f} ms, 99% within {np.percentile(loaded, 99):.0f} ms, and"
            f" {cpu:.2f} ms of CPU each; at most {most:,.0f} a second, {most / bare:.2f} of bare",
            flush=True,
        )


async def _posted(ask: Ask, case: Case, token: str, *, tracked: bool) -> pd.DataFrame:
    """Walks go side by side, each in its own order."""
    test, walks, answers = case.test, defaultdict(list), {}
    for row in np.argsort(test.time, kind="stable").tolist():
        walks[test.device[row] if tracked else row % 8].append(row)

    async def walk(rows: list[int]) -> None:
        for row in rows:
            track = {"device": f"walk-{test.device[row]}", "t": test.time[row]} if tracked else {}
            answers[row] = json.loads(await ask(_request(token, rssi=test.readings(row), **track)))

    await asyncio.gather(*map(walk, walks.values()))
    return pd.DataFrame([answers[row] for row in range(len(test))])


async def _errors(ask: Ask, case: Case, token: str, model: Path) -> None:
    scans, output = SHARED / "data" / case.name / "test.csv.gz", model.with_name("fixes.csv")
    for options in [[], ["--track"]] if case.kind == "walks" else [[]]:
        posted = await _posted(ask, case, token, tracked=bool(options))
        run_radiofix("locate", model, scans, "-o", output, *options)
        tables = posted, pd.read_csv(output, dtype={"floor": str})
        xy = [table[["x", "y"]].to_numpy(float) for table in tables]
        ours, theirs = (case.errors(at, one["floor"]) for at, one in zip(xy, tables, strict=True))
        print(
            f"  {'device' if options else 'no device'}: mean error {np.nanmean(ours):.4f} m, and"
            f" {np.nanmean(theirs):.4f} m by `{' '.join(['radiofix locate', *options])}`;"
            f" at most {np.nanmax(np.linalg.norm(xy[0] - xy[1], axis=1)):.3f} m apart",
            flush=True,
        )


async def _measure(case: Case) -> None:
    model, port = cached_fit(case.survey), free_port()
    print(
        f"{case.name}: {len(model.transmitters):,} transmitters;"
        f" {len(case.test):,} scans of {case.test.counts.mean():.0f} each"
    )
    with ExitStack() as running:
        file = Path(running.enter_context(tempfile.TemporaryDirectory()), "site.model")
        broker, redis = running.enter_context(Mosquitto()), running.enter_context(Redis())
        model.save(file)
        with open_store(redis.url) as store:
            store.models.push(model)
            tokens = [Tokens(store).issue(name, role="locate") for name in "ab"]  # each has a rate
        servers = "--broker", broker.url, "--store", redis.url
        running.enter_context(start_radiofix("worker", *servers)).wait_for("ready")
        page = running.enter_context(start_radiofix("dashboard", *servers, "--http-port", port))
        page.wait_for("Dashboard")
        async with _client(port) as ask:
            await _errors(ask, case, tokens[0], file)
            await _speed(ask, case, tokens, psutil.Process(page.pid))


def main() -> None:
    """Measure each set on servers of its own."""
    for name in sys.argv[1:] or SETS:
        asyncio.run(_measure(cases(name)[0]))


if __name__ == "__main__":
    main()
