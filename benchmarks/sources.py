"""Real recordings recast in each source's format, through real Mosquitto or HTTP and Redis.

The tetam walks are played in real time, to a site of its own for each source of sightings. The
wifine walks go as Network Survey's messages, faster than they were made. The mall's walks go
with their moves in real time, as frames and as Sensor Logger's messages.
"""

import argparse
import itertools
import math
import tempfile
import time
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import httpx
import numpy as np
import pandas as pd

import radiofix
from radiofix_agent.dead_reckoning import STRIDE_METRES
from radiofix_broker.mqtt import Message
from radiofix_schemas.frames import ScanFrame, encode
from radiofix_schemas.site import read_site_file
from radiofix_schemas.topics import phone_prefix, topic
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
THROTTLE = 15  # rows of a walk to each scan, as Android allows one in about 30 s

Cues = Iterator[tuple[float, Message]]  # each with the Unix time at which it is sent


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


def as_frames(name: str, walk: pd.DataFrame) -> Cues:
    """A frame for each row."""
    for seq, row in enumerate(walk.itertuples()):
        frame = ScanFrame(t=row.time, rssi=row.rssi, move=(row.dx, row.dy), boot="a", seq=seq)
        yield row.time, Message(topic("default", "scan", name), encode(frame))


def as_sensor_logger(name: str, walk: pd.DataFrame) -> Cues:
    """A batch a second. Each row's move becomes whole steps, evenly spaced, along one bearing."""
    last, steps, metres = walk.time.iloc[0] - 1, 0, 0.0
    entries = [("pedometer", last, {"steps": 0})]
    for row in walk.itertuples():
        compass = {"magneticBearing": math.degrees(math.atan2(row.dx, row.dy)) % 360}
        entries += [("compass", t, compass) for t in np.arange(last + 0.01, row.time - 0.1, 0.2)]
        metres += math.hypot(row.dx, row.dy)
        for t in np.linspace(last, row.time - 0.01, round(metres / STRIDE_METRES) - steps + 1)[1:]:
            entries.append(("pedometer", t, {"steps": (steps := steps + 1)}))
        entries += [("wifi", row.time, {"bssid": ap, "level": v}) for ap, v in row.rssi.items()]
        last = row.time
    for second in sorted({math.ceil(t) for _, t, _ in entries}):
        batch = [entry for entry in entries if math.ceil(entry[1]) == second]
        yield second, sources.sensor_logger(phone_prefix("default", name), batch)


def mean_error(walks: pd.DataFrame, fixes: pd.DataFrame) -> float:
    """Of each row, from its device's latest fix by that time."""
    fixes = fixes.dropna().assign(time=lambda fix: fix.time - 0.005).sort_values("time")
    both = pd.merge_asof(walks[[*fixes]].sort_values("time"), fixes, on="time", by="device")
    return np.hypot(both.x_x - both.x_y, both.y_x - both.y_y).to_numpy().mean()


def moves() -> None:
    """Print the mean error of the mall's walks by each route, beside `locate --track`."""
    mall, places = SHARED / "data/mall", ["device", "time", "x", "y"]
    steps, plan = pd.read_csv(mall / "moves.csv.gz"), mall / "site.json"
    survey, test = (pd.read_csv(mall / f"{n}.csv.gz").merge(steps) for n in ("survey", "test"))
    model, columns = radiofix.fit(survey, site_file=plan), [*test.filter(regex=r"^ap\d")]
    throttled = test.copy()
    throttled.loc[test.groupby("device").cumcount() % THROTTLE > 0, columns] = np.nan
    trials, offline = {"every scan": test, "throttled": throttled}, {}
    for trial, rows in trials.items():
        fixes = radiofix.locate(
            model, rows.drop(columns=["x", "y", "floor"]), "track", site_file=plan
        )
        offline[trial] = mean_error(rows, rows[places].assign(x=fixes.x, y=fixes.y))
        rssi = [levels.dropna().to_dict() for _, levels in rows[columns].iterrows()]
        trials[trial] = rows[[*places, "dx", "dy"]].assign(rssi=rssi)
    with Site() as site:
        with open_store(site.store) as store:
            store.site.put(read_site_file(plan).site)
            store.models.push(model)
        site.start()
        seconds = test.time - test.groupby("device").time.transform("min")
        times, played, cues = (time.time() + 5 + seconds).round(3), {}, []
        for (trial, rows), route in itertools.product(
            trials.items(), (as_frames, as_sensor_logger)
        ):
            walks = rows.assign(time=times, device=rows.device + f"-{len(played)}")
            played[trial, route.__name__] = walks
            cues += [cue for name, walk in walks.groupby("device") for cue in route(name, walk)]
        for due, message in sorted(cues, key=lambda cue: cue[0]):
            time.sleep(max(0.0, due - time.time()))
            site.publish([message])
        time.sleep(4)
        found = pd.DataFrame(
            [(o.device, o.t, o.x, o.y) for o in locations(site.probe)], columns=places
        )
    for (trial, route), walks in played.items():
        own = found[found.device.isin(walks.device)]
        live, wanted = mean_error(walks, own), offline[trial]
        print(
            f"{trial}, {route}: {len(walks)} rows gave {len(own)} locations; mean error"
            f" {live:.2f} m against {wanted:.2f} m offline, a ratio of {live / wanted:.3f}"
        )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (receivers, phones, moves)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=[*parts])
    for part in parser.parse_args().only:
        parts[part]()
