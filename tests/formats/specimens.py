"""Writes a small specimen of every stored format, with what this checkout reads from it.

`python -m tests.formats.specimens tests/formats/released/COMMIT` records a release. All of the
data is simulated.
"""

import contextlib
import io
import json
import sqlite3
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import msgpack
import numpy as np
from PIL import Image

import radiofix
from radiofix_dashboard.users import Users
from radiofix_estimator.relearning.refitting import Refit
from radiofix_estimator.relearning.relearn import relearn
from radiofix_estimator.relearning.replacing import with_replacements
from radiofix_estimator.surveys import to_frames
from radiofix_estimator.tracking.locator import Locator
from radiofix_estimator.training.receiver_rooms import with_receiver_rooms
from radiofix_schemas.earth import Earth
from radiofix_schemas.prior import Prior
from radiofix_schemas.site import Plan, SiteFile, read_site_file
from radiofix_site.plans.description import export_site
from radiofix_store import open_store
from radiofix_store.backup.file import write_backup
from radiofix_store.backup.restore import restore_backup
from tests.formats import busy_site
from tests.support import changing, servers
from tests.support.fixtures import Stack
from tests.support.live import OFFICE, Client, RunningWorker, office_scan
from tests.support.postgres import Postgres
from tests.support.stored import NOON
from tests.support.tracks import follow, walks

METHODS = ("auto", "nearest", "knn", "kernel", "histogram", "mlp", "svr", "propagation")
TRACKERS = ("bayes", "mean", "average:window=3")
MODES = ("single", "track", "smooth")
PASSWORD = "a specimen's password"
TAG = "02:00:00:bb:00:01"
STEPS = 12  # of each stored track; as many again follow it
# The scans that a worker is given after a store was written. The releases' answers are to these.
_HEARD_BY = [f"02:00:00:00:0{floor}:0{number}" for floor in "12" for number in range(1, 10)]
LATE_SCAN, NEXT_SCAN = (
    {name: float(level) for name, level in zip(_HEARD_BY, levels, strict=True) if level}
    for levels in (
        (-44, -65, 0, -70, -73, -71, -83, -82, 0, -72, 0, -86, -88, -88, 0, -92, 0, 0),
        (-47, -64, -73, -69, -68, -73, -85, -84, 0, -70, 0, -82, -81, -80, 0, -89, 0, -92),
    )
)


def unheld(model):
    """Without holding a resting device still, which no release up to 52bc400 did."""
    return replace(model, tracking=model.tracking | {"room_hold": 0.0})


def answers(model, folder):
    """What a model makes of the specimen scans, by mode."""
    scans = radiofix.read_scans(folder / "scans.csv")
    return {
        mode: json.loads(radiofix.locate(unheld(model), scans, mode).to_json(orient="values"))
        for mode in MODES
    }


def continued(folder, tracker, track=None):
    """The first half of a walk from a new track, or the second half from a stored one."""
    scans = radiofix.read_scans(folder / "scans.csv")
    model = radiofix.Model.load(folder / "models/auto.model")
    locator = Locator(unheld(model), read_site_file(folder / "site.json").site, tracker)
    rows = range(STEPS, 2 * STEPS) if track else range(STEPS)
    fixes, track = follow(locator, [scans.readings(row) for row in rows], track=track)
    return json.loads(json.dumps(fixes)), track


def _released(frame):
    """A survey frame's fields, but for those that no release had, where they are empty."""
    return frame.model_dump(exclude={f for f in ("move", "range") if getattr(frame, f) is None})


def contents(store, *, history=True):
    """All that a site holds, as JSON."""
    found = {
        "models": [facts.model_dump() for facts in store.models.all()],
        "activations": {kind: store.models.activations(kind) for kind in ("scan", "heard")},
        "surveys": [[device, _released(frame)] for device, frame in store.surveys.scans()],
        "site": export_site(store).model_dump(mode="json"),
        "enrolled": store.enrolment.names(),
        "priors": {name: prior.model_dump() for name, prior in store.priors.all().items()},
        "users": store.users.all(),
        "settings": store.settings.all(),
    }
    if history:
        found["points"] = [point[:12] for point in store.history.points()]
        found["events"] = [event.model_dump() for event in store.history.events()]
        found["devices"] = {
            name: [device.last_location().model_dump(), device.state(name, NOON).model_dump()]
            for name, device in store.tracks.all()
        }
    return json.loads(json.dumps(found))


def next_answers(stack):
    """What a worker answers when the stored devices carry on, with the events that follow."""
    with _serving(stack, NOON + 4) as client:
        found = [
            client.ask("cart-7", t=NOON + 1, boot="b", seq=1, rssi=LATE_SCAN),  # late
            client.ask("cart-7", t=NOON + 4, boot="b", seq=9, rssi=NEXT_SCAN),
            client.ask("lost", t=NOON - 5, rssi=LATE_SCAN),  # late, by its time alone
        ]
        client.send("heard", "02:00:00:00:01:01", {"t": NOON + 4, "rssi": {TAG: -45}})
        found.append(client.wait("location", 1, "keys")[0])
        merged = client.wait("merged", 1, "keys")[0]["rssi"]
        events = [event["type"] for event in client.got("event") if event["zone"]]
    fields = ("device", "x", "y", "floor", "room", "radius95", "speed", "late")
    return {
        "locations": [[location[name] for name in fields] for location in found],
        "merged": merged,
        "events": events,
    }


def dump_redis(client):
    """Every key with its type and value. Unlike an RDB file, any version of Redis can take it."""
    read = {
        b"string": client.get,
        b"hash": client.hgetall,
        b"zset": lambda key: dict(client.zrange(key, 0, -1, withscores=True)),
    }
    keys = sorted(client.scan_iter())
    return msgpack.packb([(key, client.type(key), read[client.type(key)](key)) for key in keys])


def load_redis(client, dump):
    for key, kind, value in msgpack.unpackb(dump):
        if kind == b"hash":
            client.hset(key, mapping=value)
        else:
            (client.zadd if kind == b"zset" else client.set)(key, value)


def write(folder):
    """Write every specimen, and expected.json."""
    (folder / "models").mkdir(parents=True)
    (folder / "tracks").mkdir()
    rng = np.random.default_rng(0)
    survey = OFFICE.survey(rng, spacing=5.0, repeats=2)
    _write_inputs(folder, rng)
    expected = {"models": {}, "tracks": {}}
    for name, model in _models(survey, rng):
        model.save(folder / f"models/{name}.model")
        facts = {"id": model.id, "summary": model.summary, "answers": answers(model, folder)}
        expected["models"][name] = facts
    for tracker in TRACKERS:
        _, track = continued(folder, tracker)
        (folder / f"tracks/{tracker.partition(':')[0]}.track").write_bytes(track)
        expected["tracks"][tracker] = continued(folder, tracker, track)[0]
    with servers.Redis() as redis, tempfile.TemporaryDirectory() as scratch:
        for name, url in (("sqlite", f"sqlite:///{scratch}/store.db"), ("redis", redis.url)):
            with open_store(url) as store, open_store(url, busy_site.NAME) as busy:
                _fill(store, url, folder, survey)
                token = busy_site.fill(busy, url, *changing.surveyed())
                expected[name] = {
                    "contents": contents(store),
                    "busy": busy_site.contents(busy),
                    "unfinished": busy_site.unfinished(busy),
                    "token": token,
                }
                if name == "redis":
                    (folder / "redis.msgpack").write_bytes(dump_redis(redis.client()))
                else:
                    write_backup(store, folder / "site.backup")
                    write_backup(busy, folder / "busy.backup")
                    for file in Path(scratch).glob("*.db"):
                        with contextlib.closing(sqlite3.connect(file)) as database:
                            database.execute("VACUUM INTO ?", [str(folder / file.name)])
                expected[name]["posted"] = busy_site.carry_on(busy, url)
            with servers.Mosquitto() as broker:
                expected[name]["next"] = next_answers(Stack(broker.url, url))
        url = f"sqlite:///{scratch}/restored.db"
        with Postgres() as postgres, open_store(url, busy_site.NAME) as busy:
            busy.site_settings.change({"history": postgres.url})
            restore_backup(busy, folder / "busy.backup", replace=True)
            assert busy_site.history(busy).items() <= expected["sqlite"]["busy"].items()
            (folder / "history.sql").write_text(busy_site.dump_postgres(postgres.url))
    (folder / "expected.json").write_text(json.dumps(expected, separators=(",", ":")) + "\n")


def _write_inputs(folder, rng):
    scans = radiofix.to_dataframe(walks(OFFICE, rng, 1, 2 * STEPS))
    scans = scans.drop(columns=["x", "y", "floor", "room"])
    scans.loc[len(scans)] = scans.iloc[-1].copy()  # then one that is cut short, with strangers
    scans.iloc[-1, 3:] = np.nan
    scans.loc[len(scans) - 1, ["time", *(f"stranger-{n}" for n in range(5))]] = [99, *[-60] * 5]
    scans.to_csv(folder / "scans.csv", index=False)
    image = io.BytesIO()
    Image.new("L", (32, 16), 200).save(image, "PNG")
    ground, upper = OFFICE.building.site.floors
    zone = ground.rooms[1].model_copy(update={"name": "Entrance"})
    ground = ground.model_copy(update={"plan": Plan(image="ground", scale=1.0), "zones": [zone]})
    site = SiteFile(
        floors=[ground, upper],
        earth=Earth(lat=48.1, lon=11.5, bearing=30),
        images={"ground": image.getvalue()},
    )
    (folder / "site.json").write_text(site.model_dump_json(exclude_none=True) + "\n")


def _models(survey, rng):
    for method in METHODS:
        yield method, radiofix.fit(survey, method)
    yield "kernel-grouped", radiofix.fit(survey, "kernel:grouped=yes")
    yield "auto-heard", radiofix.fit(survey, kind="heard")
    yield "auto-rooms", radiofix.fit(replace(survey, xy=survey.xy * np.nan))
    yield "auto-walked", radiofix.fit(walks(OFFICE, rng, 16, 16, gap=1.0))
    with tempfile.TemporaryDirectory() as scratch:
        rows = [("id", "x", "y", "floor"), *OFFICE.transmitters]
        positions = Path(scratch, "transmitters.csv")
        positions.write_text("".join(",".join(map(str, row)) + "\n" for row in rows))
        yield "propagation-unsurveyed", radiofix.fit(positions, "propagation")
        yield "auto-unsurveyed", radiofix.fit(positions)
    rooms = {one.id: f"Room {number}" for number, one in enumerate(OFFICE.transmitters[:9])}
    yield "auto-receivers", with_receiver_rooms(None, rooms)
    two = survey.take(np.isin(survey.room, sorted({*survey.room} - {""})[:2]))
    two = radiofix.fit(replace(two, xy=two.xy * np.nan), kind="heard")
    yield "auto-receivers-surveyed", with_receiver_rooms(two, rooms)
    yield from _relearnt()


def _relearnt():
    """With every sort of repair; and refitted with later survey scans."""
    ids = changing.IDS

    def today(scans):
        names = {ids[1]: "new", ids[4]: ids[7], ids[7]: ids[4], ids[2]: "declared"}
        scans = changing.louder(changing.without(scans, ids[13:14]), ids[10], 9)
        return changing.renamed(scans, names)

    model, survey = changing.surveyed(without=tuple(ids[::3]))
    model = with_replacements(model, [(ids[2], "declared")])
    model = relearn(model, today(changing.walks()), survey).update
    yield "auto-repaired", model
    refit = Refit(model, changing.together(survey, today(changing.walks(seed=4, devices=1))))
    yield "auto-refitted", refit.repaired(radiofix.fit(refit.survey))
    # People also walk on a floor that was not surveyed.
    survey = changing.surveyed()[1]
    model = radiofix.fit(survey := survey.take(survey.floor == "1"))
    yield "auto-one-floor", relearn(model, changing.walks(), survey).update or model


def _fill(store, url, folder, survey):
    for name in ("knn", "auto", "auto-heard"):
        store.models.push(radiofix.Model.load(folder / f"models/{name}.model"))
    site = read_site_file(folder / "site.json")
    store.site.put(site.site, site.images)
    store.surveys.add(to_frames(survey.take(slice(4)), "scan", []))
    store.enrolment.add([("keys", TAG)])
    store.priors.put({"cart-7": Prior.model_validate({"rooms": [{"room": "Lab", "weight": 2}]})})
    store.settings.put("survey-file-scan", {"v": 1, "digest": "0" * 64})
    Users(store).put("admin", "editor", PASSWORD)
    with servers.Mosquitto() as broker, _serving(Stack(broker.url, url), NOON) as client:
        for seq in range(4):
            client.ask("cart-7", t=NOON + seq, boot="b", seq=seq, rssi=office_scan(seed=seq))
        client.ask("lost", t=NOON)
        client.ask("lost", t=NOON + 1, rssi={"stranger": -60})
        client.send("fix", "phone-1", {"t": NOON, "floor": "1", "room": "Lab"})
        for receiver, rssi in office_scan().items():
            client.send("heard", receiver, {"t": NOON, "rssi": {TAG: rssi}})
        client.wait("location", 1, "phone-1")
        client.wait("location", 1, "keys")


@contextlib.contextmanager
def _serving(stack, now):
    """A client of a worker whose clock reads `now` once it listens."""
    worker = RunningWorker(stack)
    worker.skip(now - time.time())
    with Client(stack.broker) as client, worker:
        worker.skip(now - worker.wall())
        yield client


if __name__ == "__main__":
    write(Path(sys.argv[1]))
