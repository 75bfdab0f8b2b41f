"""The dashboard with 2,000 devices in 500 rooms: alone, with stalled browsers, and in Chromium.

Simulated walkers' locations, states and events go straight to Mosquitto, once a second each, so
that no worker competes for the cores. A stalled browser asks for the stream and never reads.
"""

import contextlib
import json
import multiprocessing
import socket
import tempfile
import time
from collections.abc import Iterator
from itertools import count
from multiprocessing.synchronize import Event as Flag

import httpx
import numpy as np
import psutil
from playwright.sync_api import CDPSession

from radiofix.simulation import Walker, office
from radiofix_broker import Broker, Event, Location, State
from radiofix_broker.mqtt import Connection, Message
from radiofix_schemas import topics
from radiofix_schemas.messages import Status, Zone
from radiofix_schemas.site import Site
from radiofix_store import open_store
from tests.support.dashboard import chromium
from tests.support.hospital import area
from tests.support.processes import start_radiofix
from tests.support.servers import HOST, Mosquitto, free_port

DEVICES = 2_000
ROOMS = 500
STALLED = 20
SECONDS = 20
STREAM = "/api/sites/default/stream"

# Milliseconds between animation frames, for some seconds.
FRAMES = """(seconds) => new Promise((resolve) => {
    const times = [];
    const note = (time) => {
        times.push(time);
        if (time - times[0] < 1000 * seconds) requestAnimationFrame(note);
        else resolve(times.slice(1).map((each, index) => each - times[index]));
    };
    requestAnimationFrame(note);
})"""


def main() -> None:
    """Measure each case in turn, on one running dashboard."""
    port = free_port()
    with Mosquitto() as broker, tempfile.TemporaryDirectory() as folder, _walking(broker.url):
        store = f"sqlite:///{folder}/store.db"
        with open_store(store) as opened:
            opened.site.put(_site())
        options = "--broker", broker.url, "--store", store, "--http-port", port
        with start_radiofix("dashboard", *options) as dashboard:
            url, server = dashboard.wait_for(r"http://\S+")[0], psutil.Process(dashboard.pid)
            _read("warming up", url, server)
            _read("one reader", url, server)
            with contextlib.ExitStack() as stalled:
                for _ in range(STALLED):
                    stalled.enter_context(_stall(port))
                for turn in range(1, 7):
                    _read(f"and {STALLED} stalled, to {turn * SECONDS} s", url, server)
            _browse(url)


def _site() -> Site:
    """The office's two floors of 32 by 16 m, cut up into small rooms."""
    corners = [(x * 1.28, y * 1.6) for x in range(ROOMS // 20) for y in range(10)]
    rooms = [area(_room(x + 0.1, y + 0.1), x, y, x + 1.28, y + 1.6) for x, y in corners]
    return Site(floors=[{"name": name, "rooms": rooms} for name in "12"])


def _room(x: float, y: float) -> str:
    return f"Room {int(x / 1.28)}.{int(y / 1.6)}"


def _read(case: str, url: str, server: psutil.Process) -> None:
    """A healthy reader: how long a position waits in the dashboard, and what the server spends."""
    cpu, start, waits = sum(server.cpu_times()[:2]), time.time(), []
    with httpx.stream("GET", url + STREAM, timeout=60, trust_env=False) as response:
        for frame in (json.loads(line[5:]) for line in response.iter_lines() if line):
            now = time.time()
            waits += [] if frame["whole"] else [now - each["seen"] for each in frame["devices"]]
            if now > start + SECONDS:
                break
    share = (sum(server.cpu_times()[:2]) - cpu) / SECONDS
    half, most = np.percentile(waits, [50, 99]) * 1_000
    print(
        f"{case:26} {len(waits) / SECONDS:5.0f} positions/s, {half:4.0f} ms old at the median and"
        f" {most:4.0f} ms at p99; server {share:.0%} of a core, {server.memory_info().rss >> 20} MB"
    )


def _stall(port: int) -> socket.socket:
    client = socket.create_connection((HOST, port))
    client.sendall(f"GET {STREAM} HTTP/1.1\r\nHost: {HOST}\r\n\r\n".encode())
    return client


def _browse(url: str) -> None:
    with chromium() as browser:
        page = browser.new_page(viewport={"width": 1440, "height": 900})
        meter = page.context.new_cdp_session(page)
        meter.send("Performance.enable", {"timeDomain": "threadTicks"})
        page.goto(url)
        page.get_by_text("Show more").first.wait_for()
        before = _page_cpu(meter)
        gaps = np.array(page.evaluate(FRAMES, SECONDS))
        share = (_page_cpu(meter) - before) / SECONDS
        print(
            f"Chromium: {1_000 / gaps.mean():.0f} frames/s, {np.percentile(gaps, 99):.0f} ms apart"
            f" at p99; its main thread takes {share:.0%} of a core"
        )
        searches = []
        for number in range(1_990, DEVICES):
            start = time.monotonic()
            page.get_by_label("Search devices").fill(f"walker-{number}")
            page.get_by_label("Devices", exact=True).get_by_text(f"walker-{number}").wait_for()
            searches.append(time.monotonic() - start)
        print(f"A search shows its device in {np.median(searches) * 1_000:.0f} ms at the median")
        start = time.monotonic()
        page.get_by_role("region", name="Occupancy").get_by_text("Room 24.9").last.click()
        page.get_by_text("Nobody is in Room 24.9").wait_for()
        print(f"The last room's tile answers in {(time.monotonic() - start) * 1_000:.0f} ms")


def _page_cpu(meter: CDPSession) -> float:
    metrics = meter.send("Performance.getMetrics")["metrics"]
    return float(next(each["value"] for each in metrics if each["name"] == "TaskDuration"))


@contextlib.contextmanager
def _walking(url: str) -> Iterator[None]:
    stop = multiprocessing.Event()
    process = multiprocessing.Process(target=_walk, args=[url, stop])
    process.start()
    try:
        yield
    finally:
        stop.set()
        process.join()


def _walk(url: str, stop: Flag) -> None:
    building, rng = office().building, np.random.default_rng(0)
    walkers = [Walker(building, rng) for _ in range(DEVICES)]
    zones: dict[str, Zone] = {}
    with Connection(Broker.from_url(url)) as connection:
        worker = topics.topic("default", "status/worker", "walkers")  # or the page turns grey
        status = Status(online=True).model_dump_json().encode()
        connection.publish(Message(worker, status, retain=True))
        start = time.monotonic()
        for rev in count():
            if rev % 100 == 0 and stop.wait(max(0.0, start + rev / DEVICES - time.monotonic())):
                return
            name, now, at = (
                f"walker-{rev % DEVICES}",
                time.time(),
                walkers[rev % DEVICES].advance(1),
            )
            at = at._replace(room=_room(at.x // 4 * 4, at.y // 4 * 4))  # or all would change room
            common = {"device": name, "rev": rev, "t": now}
            x, y = rng.normal(at[:2], 0.3).round(2).tolist()  # so that those at rest move too
            place = at._asdict() | common | {"x": x, "y": y, "radius95": 3.0}
            news: dict[topics.Channel, Location | State | Event] = {"location": Location(**place)}
            if zones.get(name) != (zone := Zone(floor=at.floor, name=at.room)):
                zones[name] = zone
                times = {"seen": now, "valid_until": now + 75}
                news["state"] = State(**place, **times, presence="present", zones=[zone])
                news["event"] = Event(
                    **common, id=str(rev), type="entered", zone=at.room, reason=""
                )
            for channel, message in news.items():
                topic = topics.topic("default", channel, name)
                connection.publish(Message(topic, message.model_dump_json().encode()))


if __name__ == "__main__":
    main()
