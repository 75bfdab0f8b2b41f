import threading

import pytest

from radiofix.replay import LONGEST_PAUSE_SECONDS, paced, publish, schedule
from radiofix_broker.mqtt import Broker
from radiofix_estimator.core.scans import Scans
from radiofix_schemas.frames import ScanFrame, decode
from tests.support.processes import run_radiofix
from tests.support.waiting import wait_until


def recorded(times):
    return Scans.from_readings([{"ap": -50.0}] * len(times), time=times)


def plan(cues):
    return [(cue.message.topic.split("/")[-1], pytest.approx(cue.due, abs=0.01)) for cue in cues]


def test_devices_start_together_and_keep_their_pace():
    scans = recorded([104, 100, 9000, 9001, 90_000, float("nan"), float("nan")])

    cues = schedule(scans, list("aabbbcc"), "hq", interval=3)

    assert plan(paced(cues, speed=2, max_rate=1000)) == [
        *[("a", 0), ("b", 0), ("c", 0), ("b", 0.5), ("c", 1.5), ("a", 2)],
        ("b", 0.5 + LONGEST_PAUSE_SECONDS / 2),
    ]
    assert decode(ScanFrame, cues[0].message.payload).t == 100
    assert {decode(ScanFrame, cue.message.payload).age for cue in cues} == {0}


def test_flat_out_is_held_to_the_rate():
    cues = schedule(recorded([0, 50, 100]), list("aaa"), "hq", interval=2)

    assert plan(paced(cues, speed=0, max_rate=10)) == [("a", 0), ("a", 0.1), ("a", 0.2)]
    assert [cue.due for cue in paced(cues, speed=0, max_rate=1000)] == [0, 1 / 45, 2 / 45]


@pytest.mark.parametrize(
    ("options", "devices"),
    [([], ["phone-1", "phone-2", "phone-1"]), (["--device", "cart"], ["cart"] * 3)],
)
def test_the_files_devices_or_one(embedded, listen, tmp_path, options, devices):
    walks = "device,time,ap\nphone-1,10,-50\nphone-2,11,-60\nphone-1,12,-70\n"
    (tmp_path / "walks.csv").write_text(walks)
    site = listen(embedded.url, "radiofix/hq/scan/+")

    replay = "--replay", tmp_path / "walks.csv", "--speed", 50
    run_radiofix("agent", "--broker", embedded.url, "--site", "hq", *replay, *options)

    wait_until(lambda: len(site.heard) == 3)
    assert [message.topic.split("/")[-1] for message in site.heard] == devices
    assert [decode(ScanFrame, m.payload).rssi["ap"] for m in site.heard] == [-50, -60, -70]


def test_more_devices_than_select_can_watch(mosquitto, listen, tmp_path):
    (tmp_path / "scans.csv").write_text("ap\n" + "-50\n" * 1500)
    site = listen(mosquitto.url, "radiofix/default/scan/+")

    replay = "--replay", tmp_path / "scans.csv", "--device-per-scan", "--max-rate", 10_000
    run_radiofix("agent", "--broker", mosquitto.url, *replay)

    wait_until(lambda: len(site.heard) == 1500)
    assert [m.topic.split("/")[-1] for m in site.heard] == [f"scan-{n}" for n in range(1, 1501)]


def test_it_outlasts_a_broker_that_restarts(mosquitto, listen):
    site = listen(mosquitto.url, "#")
    cues = paced(schedule(recorded(range(200)), list("abcde") * 40, "hq", 2), speed=0, max_rate=200)

    def restart():
        wait_until(lambda: site.heard)
        mosquitto.kill()
        mosquitto.start()

    restarting = threading.Thread(target=restart)
    restarting.start()
    assert publish(cues, Broker.from_url(mosquitto.url), threading.Event()) == 200
    restarting.join()
