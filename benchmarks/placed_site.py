"""From an empty site: tetam's plan and receivers through the dashboard, then its packets, live.

python -m benchmarks.placed_site [off]

One tag makes the nine walks in turn, which takes 13 minutes. With `off`, the first model stays.
"""

import sys
import tempfile
import time

import httpx
import numpy as np
import pandas as pd

from tests.support.dashboard import serving
from tests.support.fixtures import SHARED
from tests.support.mqtt import Probe
from tests.support.processes import start_radiofix
from tests.support.receivers import espresense, locations
from tests.support.servers import Mosquitto

TAG, SCALE = "020000bb0001", 0.029599  # metres for each pixel of the plan
PAUSE = 6.0  # seconds between walks


def set_up(api: httpx.Client) -> None:
    """As the Set up page does."""
    data = SHARED / "data/tetam"
    plan = (data / "plan.png").read_bytes()
    api.put("site/plan", params={"floor": "1", "scale": SCALE}, content=plan).raise_for_status()
    site, receivers = api.get("site").json(), pd.read_csv(data / "receivers.csv")
    site["floors"][0]["transmitters"] = receivers[["id", "x", "y"]].to_dict("records")
    api.put("site", json=site).raise_for_status()
    api.post("tags", json={"name": "tag", "id": TAG}).raise_for_status()


def play(probe: Probe) -> None:
    """Print each walk's mean error, and the models that located it."""
    packets, first = pd.read_csv(SHARED / "data/packets/tetam-walks.csv.gz"), time.time()
    for name, walk in packets.sort_values("time").groupby("device"):
        times = walk.time.to_numpy() - walk.time.min() + time.time()
        for due, packet in zip(times, walk.itertuples(), strict=True):
            time.sleep(max(0, due - time.time()))
            probe.publish(espresense(TAG, packet.rssi, packet.receiver))
        time.sleep(PAUSE)
        found = [one for one in locations(probe) if one.x is not None]
        if first and found:
            print(f"The first coordinates are of {found[0].t - first:.1f} s after the first packet")
            first = 0
        own = [one for one in found if one.t >= times[0]]
        x, y = (np.interp([one.t for one in own], times, walk[axis]) for axis in "xy")
        error = np.hypot([one.x for one in own] - x, [one.y for one in own] - y).mean()
        models = dict.fromkeys(one.model[:6] for one in own)
        print(f"{name:30} {len(own):4} fixes {error:.2f} m", *models, flush=True)


def main() -> None:
    """A broker, a worker, a dashboard and a bridge, with nothing in the store."""
    with (
        tempfile.TemporaryDirectory() as folder,
        Mosquitto() as broker,
        serving(broker.url, f"sqlite:///{folder}/store.db", worker=True) as served,
        start_radiofix("bridge", "--broker", broker.url),
        Probe(broker.url, "radiofix/default/location/+") as probe,
    ):
        if sys.argv[1:] == ["off"]:
            served.store.site_settings.change({"relearn": "off"})
        set_up(served.api)
        time.sleep(PAUSE)
        play(probe)


if __name__ == "__main__":
    main()
