"""Real recordings recast in each source's format, through real Mosquitto or HTTP and Redis.

The tetam walks are played in real time, to a site of its own for each source of sightings. The
wifine walks go as Network Survey's messages, faster than they were made.
"""

import tempfile
import time
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import httpx
import numpy as np
import pandas as pd

import radiofix
from radiofix_broker.mqtt import Message
from radiofix_schemas.topics import phone_prefix
from radiofix_site.tokens import Tokens
from radiofix_store import open_store
from tests.support import sources
from tests.support.fixtures import SHARED
from tests.support.mqtt import Probe
from tests.support.processes import start_radiofix
from tests.support.receivers import TetamWalks, locations
from tests.support.servers import Mosquitto, Redis
from tests.support.waiting import wait_until

SECONDS_A_BATCH = {"espresense": 0.01, "meraki": 0.01, "ruuvi": 0.01}
SECONDS_A_BATCH |= {"minew": 1.0, "sightings": 1.0, "mist": 1.0}
SCANS_A_SECOND = 20


class Site(ExitStack):
    """A broker, a store, a worker, a bridge and a dashboard."""

    def __init__(self) -> None:
        super().__init__()
        self.broker, self.store = (self.enter_context(one()).url for one in (Mosquitto, Redis))
        self.probe = self.enter_context(Probe(self.broker, "radiofix/default/location/+"))
        mapping = Path(self.enter_context(tempfile.TemporaryDirectory()), "ruuvi.toml")
        mapping.write_text(sources.RUUVI)
        self._options = "--store", self.store, "--data-dir", mapping.parent, "--mapping", mapping

    def start(self) -> None:
        """Run it, once its model is stored."""
        options = "--broker", self.broker, "--http-port", 0, *self._options
        up = self.enter_context(start_radiofix("up", *options))
        url = f"{up.wait_for(r'http://127[0-9.:]+')[0]}/api/sites/default/ingest"
        up.wait_for("bridging")
        self._http = self.enter_context(httpx.Client(base_url=url, trust_env=False))
        with open_store(self.store) as store:
            self._tokens = {name: Tokens(store).issue(name, name) for name in ("sightings", "mist")}

    def publish(self, messages: Iterable[Message]) -> None:
        """Send as a gateway or phone would."""
        for message in messages:
            while not self.probe.publish(message):
                time.sleep(0.01)

    def send(self, source: str, packets: list[sources.Packet]) -> None:
        """Send packets in a source's format."""
        if source in self._tokens:
            body, token = getattr(sources, source)(packets), self._tokens[source]
            headers = {"Authorization": f"Bearer {token}"} | sources.mist_headers(token, body)
            self._http.post(source, content=body, headers=headers).raise_for_status()
        elif source == "minew":
            self.publish(sources.minew(packets, time.time()))
        else:
            self.publish(getattr(sources, source)(packets))


def receivers() -> None:
    """Print each source's mean error beside ESPresense's."""
    with ExitStack() as running, ThreadPoolExecutor(len(SECONDS_A_BATCH)) as threads:
        sites = {name: running.enter_context(Site()) for name in SECONDS_A_BATCH}
        walks = {name: TetamWalks(SHARED, site.store) for name, site in sites.items()}
        list(threads.map(Site.start, sites.values()))

        def play(name: str) -> np.ndarray:
            site = sites[name]
            send = None if name == "espresense" else lambda packets: site.send(name, packets)
            return walks[name].live_errors(site.probe, send, SECONDS_A_BATCH[name])

        errors = dict(zip(sites, threads.map(play, sites), strict=True))
    for name, own in errors.items():
        ratio = own.mean() / errors["espresense"].mean()
        print(f"{name:11} {len(own):4} locations, mean error {own.mean():.2f} m, ratio {ratio:.2f}")


def phones() -> None:
    """Print the mean error through Network Survey's messages, beside `locate --track`."""
    survey, test = (pd.read_csv(SHARED / f"data/wifine/{n}.csv.gz") for n in ("survey", "test"))
    model, levels = radiofix.fit(survey), test.filter(regex=r"^ap\d")
    offline = radiofix.locate(model, test.drop(columns=["x", "y", "floor"]), "track")
    with Site() as site:
        with open_store(site.store) as store:
            store.models.push(model)
        site.start()
        test = test[["device", "time", "x", "y"]].assign(t=(time.time() + test.time).round(3))
        for row in test.sort_values("time").itertuples():
            prefix, rssi = phone_prefix("default", row.device), levels.loc[row.Index].dropna()
            site.publish(sources.network_survey(prefix, rssi.to_dict(), row.t))
            time.sleep(1 / SCANS_A_SECOND)
        time.sleep(3)
        wait_until(lambda: not site.probe.backlog)
        found = pd.DataFrame([one.model_dump() for one in locations(site.probe)])
    both = test.assign(t=test.t.round(1)).merge(
        found.assign(t=found.t.round(1)), on=["device", "t"]
    )
    live = np.hypot(both.x_x - both.x_y, both.y_x - both.y_y).mean()
    wanted = np.hypot(offline.x - test.x, offline.y - test.y).mean()
    print(
        f"network-survey: {len(test)} scans gave {len(found)} locations, {len(both)} matched; mean"
        f" error {live:.2f} m against {wanted:.2f} m offline, a ratio of {live / wanted:.3f}"
    )


if __name__ == "__main__":
    receivers()
    phones()
