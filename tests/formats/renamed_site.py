"""A simulated site whose floor and room are renamed while a pump is there, and then it leaves.

`python -m tests.formats.renamed_site CHECKOUT FOLDER` has a release's own `up` write one.
"""

import json
import shutil
import sys
import tempfile
import time
from pathlib import Path

import httpx

from benchmarks.worker_speed import command, packages_of
from radiofix_schemas.frames import ScanFrame, encode
from radiofix_schemas.spreadsheet import write_csv
from tests.support.hospital import area
from tests.support.mqtt import Probe
from tests.support.processes import start_radiofix
from tests.support.servers import free_port
from tests.support.two_floors import PLACES, rssi, stop
from tests.support.waiting import wait_until

RULE = {"name": "out", "when": "leaves", "floor": "2", "zone": "Bedroom"}
FLOORS = [{"name": "1"}, {"name": "2", "rooms": [area("Bedroom", 0, 0, 6, 6)]}]


def write(checkout, folder, work):
    frames = [frame for spot, place in PLACES.items() for _, frame in stop(spot, *place)]
    rows = [(f.x, f.y, f.floor, f.room, *f.rssi.values()) for f in frames]
    with (work / "survey.csv").open("w") as file:
        write_csv(file, [("x", "y", "floor", "room", *frames[0].rssi), *rows])
    mqtt, http, data = free_port(), free_port(), ("--data-dir", work / "data")
    up = "up", "--survey", work / "survey.csv", "--mqtt-port", mqtt, "--http-port", http, *data
    base = f"http://127.0.0.1:{http}/api/sites/default"
    with (
        start_radiofix(*up, env=packages_of(checkout)) as running,
        httpx.Client(base_url=base, trust_env=False) as api,
    ):
        running.wait_for(f":{http}")
        command(checkout, "settings", "history-days", 36_500, *data)
        with Probe(f"mqtt://127.0.0.1:{mqtt}") as probe:
            _live(api, probe)
        report = {"alerts": api.get("alerts").json(), "stays": api.get("history/stays.csv").text}
        command(checkout, "backup", folder / "renamed.backup", *data)
        running.stop()
    for end in ".db", "-history.db":
        shutil.copy(work / "data" / f"store{end}", folder / f"renamed{end}")
    (folder / "renamed.json").write_text(json.dumps(report, indent=1) + "\n")


def _live(api, probe):
    def be(spot):
        for turn in range(10):
            frame = ScanFrame(t=time.time(), rssi=rssi(spot, turn))
            probe.send("radiofix/default/scan/pump", encode(frame))
            time.sleep(1)

    api.put("site", json={"floors": FLOORS}).raise_for_status()
    api.post("rules", json=RULE).raise_for_status()
    be("bedroom")
    for change in {"floor": "2", "to": "Up"}, {"floor": "Up", "area": "Bedroom", "to": "Nursery"}:
        api.post("site/rename", json=change).raise_for_status()
        wait_until(lambda: all(job["state"] == "done" for job in api.get("jobs").json()))
    be("bedroom")
    be("landing")
    wait_until(lambda: api.get("alerts", params={"cleared": False}).json())


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        write(Path(sys.argv[1]), Path(sys.argv[2]), Path(temporary))
