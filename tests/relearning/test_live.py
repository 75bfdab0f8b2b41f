"""Workers that relearn by themselves."""

import itertools
import os
import re
import signal
import time
from pathlib import Path

import httpx
import numpy as np
import pytest

from radiofix_broker.background import repeating
from radiofix_broker.hosting.ports import LOOPBACK
from radiofix_site.devices.enrolment import enrol
from radiofix_store import open_store
from tests.support.changing import IDS, error, new_ids, renamed, walks
from tests.support.fixtures import Stack
from tests.support.live import Client, RunningWorker
from tests.support.processes import run_radiofix
from tests.support.servers import free_port
from tests.support.waiting import wait_until

NAMES = new_ids(np.random.default_rng(0).permutation(IDS)[:12].tolist())
DEVICES, EACH = 12, 150


class Crowd:
    """Walkers who each send their next scan when asked."""

    def __init__(self, client, scans):
        self.client, self.scans, self.sent = client, scans, 0
        self._rows = itertools.cycle(np.arange(len(scans)).reshape(DEVICES, -1).T.ravel())

    def send(self):
        row = next(self._rows)
        frame = {"t": time.time(), "rssi": self.scans.readings(row)}
        self.client.send("scan", self.scans.device[row], frame)
        self.sent += 1


def jobs_of(worker):
    files = Path(f"/proc/{worker.pid}/task").glob("*/children")
    return [int(pid) for file in files for pid in file.read_text().split()]


@pytest.mark.skipif(not Path("/proc/self/task").is_dir(), reason="it finds jobs in Linux's /proc")
def test_two_workers_repair_replaced_access_points_though_one_dies_at_it(
    mosquitto, redis, start_radiofix, model
):
    scans, ports = walks(devices=DEVICES, each=EACH), [free_port(), free_port()]
    urls = "--broker", mosquitto.url, "--store", redis.url
    with open_store(redis.url) as store, Client(mosquitto.url) as client:
        store.models.push(model)
        workers = [
            start_radiofix("worker", *urls, "--max-age", 600, "--metrics-port", port)
            for port in ports
        ]
        for worker in workers:
            worker.wait_for("ready")
        crowd = Crowd(client, renamed(scans, NAMES))

        # Scans pause while it is killed: a worker that dies takes those that it holds with it.
        with repeating(crowd.send, 0.02):
            (busy,) = wait_until(lambda: [one for one in workers if jobs_of(one)], "a job", 120)
            (job,) = jobs_of(busy)
            os.kill(job, signal.SIGSTOP)  # so that it is caught unfinished
        client.wait("location", crowd.sent)
        sampled = store.relearning["scan"].recent.count()
        busy.kill()
        os.kill(job, signal.SIGCONT)
        wait_until(lambda: not is_running(job), "the job to end with its worker")
        assert [facts.id for facts in store.models.all()] == [model.id]
        assert store.relearning["scan"].recent.count() >= sampled >= 30

        (other,) = (one for one in workers if one is not busy)
        ports[workers.index(busy)] = free_port()
        third = start_radiofix("worker", *urls, "--metrics-port", ports[workers.index(busy)])
        third.wait_for("ready")
        with repeating(crowd.send, 0.02):
            wait_until(lambda: store.models.active() != model.id, "an update", 120)
            update = store.models.active()
            for worker in (other, third):
                worker.wait_for(f"using model {update}")
            wait_until(lambda: client.got("location")[-1]["model"] == update, "its answers")
        answers = client.wait("location", crowd.sent)
        assert len({(one["device"], one["t"]) for one in answers}) == len(answers) == crowd.sent
        assert len(re.findall("relearnt as model", other.output + third.output)) <= 1

        repaired = type(model).from_bytes(store.models.file(update))
    later = walks(seed=2)
    assert error(repaired, renamed(later, NAMES)) < 1.1 * error(model, later)
    pages = [f"http://{LOOPBACK}:{port}/metrics" for port in ports]  # one has the lease
    gauge = 'radiofix_changed_transmitters{kind="scan",site="default",state="repaired"} 12.0'
    wait_until(lambda: any(gauge in httpx.get(page).text for page in pages), gauge)
    assert "repaired since its survey: 12 replaced" in run_radiofix("doctor", *urls).stdout


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


@pytest.fixture
def site(embedded, store, store_url):
    with RunningWorker(Stack(embedded.url, store_url)) as worker, Client(embedded.url) as client:
        yield worker, client


def test_the_sample_holds_no_name_time_tag_or_other_building(site, store):
    (worker, client), recent = site, store.relearning["scan"].recent
    tag = "aa:bb:cc:dd:ee:01"
    enrol(store, [("keys", tag)], exact=True)
    wait_until(lambda: store.kv.count("relearning") >= 2, "a salt and a turn")
    time_of = itertools.count(1_800_000_000)

    def sampled(wanted, rssi):
        client.ask("phone-of-someone", t=float(next(time_of)), rssi=rssi)
        return wanted in [scan for _, scan in recent.all()]

    here = {IDS[0]: -50, IDS[1]: -60, "stranger": -70}
    wait_until(lambda: sampled(here, here | {tag: -40}), "a scan without the tag")
    wait_until(lambda: sampled({}, {"router at home": -40}), "an empty scan")
    stored = b"".join(key.encode() + value for key, value in store.kv.items("sample_scan"))
    assert not any(text in stored for text in (b"phone", b"home"))

    worker.skip(8 * 86_400)
    wait_until(lambda: not recent.count(), "the sample to expire")
    wait_until(lambda: sampled(here, here), "a scan")
    store.site_settings.change({"relearn": "off"})
    wait_until(lambda: not recent.count(), "the sample to be removed")


def test_one_device_that_sends_false_scans_all_day_changes_nothing(site, store, model):
    (worker, client), kept = site, store.relearning["scan"]
    false, true = renamed(walks(seed=7, devices=1, each=900), NAMES), walks(devices=2, each=450)
    rows = itertools.cycle(range(900))

    def send():
        row = next(rows)
        for device, scans in [("liar", false), (true.device[row], true)][: 1 + (row % 3 == 0)]:
            client.send("scan", device, {"t": worker.wall(), "rssi": scans.readings(row)})

    with repeating(send, 0.01):
        for rounds in range(1, 4):
            wait_until(lambda: kept.recent.count() >= 100, "a sample", 60)
            worker.skip(8 * 3_600)
            wait_until(
                lambda n=rounds: worker.metrics.total("relearnings", outcome="unchanged") >= n,
                "a round of relearning",
                60,
            )
    assert [facts.id for facts in store.models.all()] == [model.id]
