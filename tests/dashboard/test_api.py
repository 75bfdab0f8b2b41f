import csv
import io
import itertools
import json
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image

from radiofix_dashboard import feed
from radiofix_estimator.surveys import to_frames
from radiofix_estimator.training.fitting import fit
from radiofix_schemas.frames import ScanFrame, encode
from radiofix_schemas.limits import MAX_IMAGE_BYTES
from radiofix_schemas.messages import State
from radiofix_schemas.site import Site
from radiofix_site.reports import playback
from radiofix_store import TrackPoint
from tests.support.dashboard import finish
from tests.support.mqtt import Probe
from tests.support.waiting import wait_until


def test_a_plan_is_checked_and_survives_export_and_import(served, plan):
    api, place = served.api, {"floor": "B/1", "scale": 0.05}
    vast = io.BytesIO()
    Image.new("1", (8_000, 8_000)).save(vast, "PNG")
    for content, cause in (
        (b"GIF89a", "PDF, SVG, PNG, JPEG or WebP"),
        (b"<svg><g></svg>", "damaged"),
        (b"%PDF-1.7 and no more", "damaged"),
        (plan[:-100], "damaged"),
        (vast.getvalue(), "million pixels"),
        (plan + bytes(MAX_IMAGE_BYTES), "at most 10 MB"),
    ):
        assert cause in api.put("site/plan", params=place, content=content).text
    assert api.put("site/plan", params=place | {"scale": "nan"}, content=plan).status_code == 422
    assert (
        "the site file: type: is not a known" in api.put("site/file", json={"type": "Feature"}).text
    )
    assert api.get("site").json()["floors"] == []

    api.put("site/plan", params=place, content=plan).raise_for_status()
    exported = api.get("site/file").content
    api.put("site", json={"floors": []}).raise_for_status()
    api.put("site/file", content=b"\xef\xbb\xbf" + exported).raise_for_status()
    (floor,) = api.get("site").json()["floors"]
    assert (floor["name"], floor["plan"]["scale"]) == ("B/1", 0.05)
    assert api.get(f"site/images/{floor['plan']['image']}").content == plan


def test_one_editor_cannot_overwrite_another_unseen(served):
    read = {"If-Match": served.api.get("site").headers["ETag"]}
    statuses = [
        served.api.put("site", json={"floors": [{"name": name}]}, headers=read).status_code
        for name in "12"
    ]
    assert statuses == [204, 412]
    twice = served.api.put("site", json={"floors": [{"name": "3"}, {"name": 3.0}]})
    assert twice.json() == {"detail": "2 floors are named '3'"}


def test_a_tag_is_found_enrolled_and_surveyed(working):
    api, secret = working.api, "irk:" + "5e" * 16
    heard = {"02:00:00:bb:00:01": -80, "02:00:00:bb:00:02": -40}

    def report():
        probe.send("radiofix/default/heard/hall", encode(ScanFrame(t=time.time(), rssi=heard)))

    with Probe(working.broker) as probe, ThreadPoolExecutor() as pool:
        found = pool.submit(api.post, "tags/discover", params={"seconds": 1})
        wait_until(lambda: report() or found.done(), "the search")
        assert found.result().json()[0] == {"id": max(heard), "receiver": "hall", "level": -40}

        for address in ("02-00-00-BB-00-02", secret):
            api.post("tags", json={"name": "keys", "id": address}).raise_for_status()
        assert api.post("tags", json={"name": "cat", "id": secret}).status_code == 409
        assert max(heard) in api.get("tags").json()["keys"]
        assert "5e5e" not in str(working.store.enrolment.names())

        stop = {"device": "keys", "room": "Hall", "scans": 1, "settle": 0}
        job = pool.submit(finish, api, api.post("survey/visits", json=stop))
        wait_until(lambda: report() or job.done(), "the visit")

        wait_until(working.store.health.receivers)
        probe.send("radiofix/default/status/receiver/hall", b'{"online": false}', retain=True)
        refused = api.post("survey/visits", json=stop).json()["id"]
        wait_until(lambda: "hall is down" in api.get(f"jobs/{refused}").text)
    ((device, frame),) = working.store.surveys.scans("heard")
    assert (device, frame.room, frame.rssi) == ("keys", "Hall", {"hall": -40})


def test_a_visit_can_be_cancelled_or_removed(served, carry):
    api, stop = served.api, {"device": carry("phone").name, "x": 1, "y": 2, "scans": 500}
    assert api.post("survey/visits", json=stop | {"y": None}).status_code == 422
    started = api.post("survey/visits", json=stop)
    assert "already under way" in api.post("survey/visits", json=stop).text
    api.delete(f"jobs/{started.json()['id']}")
    assert finish(api, started)["state"] == "cancelled"

    done = finish(api, api.post("survey/visits", json=stop | {"scans": 3}))
    assert api.delete(f"jobs/{done['id']}").status_code == 409
    (visit,) = api.get("survey/visits").json()
    assert (visit["scans"], visit["x"], visit["y"]) == (3, 1, 2)
    api.delete("survey/visits", params={"visit": visit["id"], "device": "phone"})
    assert served.store.surveys.count() == 0


def test_scans_queued_on_the_way_to_a_place_are_not_stored_there(served):
    stop = {"device": "phone", "room": "Hall", "scans": 2}
    job = f"jobs/{served.api.post('survey/visits', json=stop).json()['id']}"
    hours = itertools.count(0, 3_600)

    def send(t, levels):
        probe.send("radiofix/default/scan/phone", encode(ScanFrame(t=t, rssi=levels)))
        return served.api.get(job).json()

    with Probe(served.broker) as probe:
        wait_until(lambda: "phone" in served.api.get(job).json()["stage"], "it to listen")
        for _ in range(10):
            send(next(hours), {"stairs": -50})
        now = next(hours)
        wait_until(lambda: send(now, {"hall": -50})["state"] == "done", "the visit")
    assert [frame.rssi for _, frame in served.store.surveys.scans("scan")] == [{"hall": -50}] * 2


def test_a_refit_is_compared_and_goes_live_if_it_is_no_worse(served, survey):
    api, models = served.api, served.store.models
    assert "no survey scans" in finish(api, api.post("models/refit"))["error"]
    served.store.surveys.add(to_frames(survey))
    thin = fit(survey.take(survey.xy[:, 0] < 20), "knn:k=4")
    models.push(thin)

    result = finish(api, api.post("models/refit"))["result"]
    assert result["after"]["mean"] < result["before"]["mean"]
    assert result["active"]
    assert models.active() == result["model"]
    for model_id in (thin.id, result["model"]):
        api.post(f"models/{model_id}/activate").raise_for_status()
        assert models.active() == model_id

    assert sum(area["scans"] for area in api.get("survey/coverage").json()["areas"]) == len(survey)
    assert finish(api, api.post("survey/weak-spots"))["result"]["areas"][0]["need"] == 1
    assert api.post("models/rollback").json()["id"] == models.active() == thin.id


def test_with_no_plan_the_surveyed_area_is_outlined(served, model):
    served.store.models.push(model)
    first, second = served.api.get("survey/outline").json()
    assert (first["name"], second["name"]) == ("1", "2")
    (outline,) = np.array(first["rings"])
    assert np.allclose([outline.min(axis=0), outline.max(axis=0)], [(0, 0), (32, 16)], atol=3)
    (kitchen,) = next(room["rings"] for room in first["rooms"] if room["name"] == "Kitchen")
    assert min(x for x, _ in kitchen) == pytest.approx(24, abs=1)


def test_a_device_is_listed_streamed_played_back_and_exported_as_text(working, model, carry):
    api, name = working.api, "=cmd()"
    working.store.models.push(model)
    carry(name)
    wait_until(
        lambda: len(api.get("history/playback").json()["tracks"].get(name, ())) > 1, "a track"
    )

    (device,) = api.get("devices").json()
    assert (device["device"], device["presence"], device["floor"]) == (name, "present", "1")
    assert api.get("device", params={"name": name}).json()["places"]
    with api.stream("GET", "stream") as response:
        frames = (json.loads(line[5:]) for line in response.iter_lines() if line)
        assert next(frames)["whole"]
        assert next(frame for frame in frames if frame["devices"])["devices"][0]["device"] == name

    for file in ("tracks.csv", "events.csv"):
        rows = csv.DictReader(io.StringIO(api.get(f"history/{file}").text))
        assert {row["device"] for row in rows} == {f"'{name}"}
    assert api.get("history/tracks.geojson").json()["features"][0]["properties"]["device"] == name
    assert api.get("history/tracks.geojson", params={"device": "other"}).status_code == 404
    assert [facts["id"] for facts in api.get("health").json()["models"]] == [model.id]
    assert api.get("health/transmitters").json()[0]["known"] == len(model.transmitters)


def test_a_device_that_the_store_no_longer_knows_leaves_the_stream(served, monkeypatch):
    state = State(device="a", rev=1, presence="away", t=0, seen=0, valid_until=0, room="Lab")
    with Probe(served.broker) as probe, served.api.stream("GET", "stream") as response:
        frames = (json.loads(line[5:]) for line in response.iter_lines() if line)
        probe.send("radiofix/default/state/a", state.model_dump_json().encode())
        wait_until(lambda: next(frames)["devices"], "the device")
        monkeypatch.setattr(feed, "SWEEP_SECONDS", 0)
        frame = wait_until(lambda: (each := next(frames))["whole"] and each, "its removal")
    assert frame["devices"] == []


def resting(device, times, x):
    noise = np.random.default_rng(0).normal(0, 2, (len(times), 2)).tolist()
    return [
        TrackPoint(device, t, t, x + dx, dy, "1", "Lab", 5.0, x + dx, dy, "1", 5.0)
        for t, (dx, dy) in zip(times, noise, strict=True)
    ]


def test_playback_is_smoother_than_the_scans_and_counts_no_time_away():
    points = resting("a", [*range(100), *range(1_000, 1_050)], 0) + resting("b", range(11), 50)
    played = playback.play_back(iter(points), lambda _: {}, Site())
    assert np.std([step[1] for step in played.tracks["a"]]) < 1.5
    assert all(step[1] > 45 for step in played.tracks["b"])
    assert [step[0] for step in played.tracks["a"] if not step[6]] == [0, 1_000]
    assert sum(seconds for *_, seconds in played.dwell.squares) == 99 + 49 + 10
    assert played.cut_at is None


def test_a_long_playback_is_thinned_and_says_where_it_was_cut(monkeypatch):
    monkeypatch.setattr(playback, "MAX_READ", 200_000)
    rooms = ((t, "Lab" if t % 4_000 < 3_000 else "Hall") for t in range(10**9))
    points = (TrackPoint("a", t, t, None, None, None, room, *[None] * 5) for t, room in rooms)
    played = playback.play_back(points, lambda _: {}, Site())
    assert played.cut_at == 200_000
    assert len(played.tracks["a"]) <= playback.MAX_KEPT


@pytest.mark.parametrize(
    ("path", "sent", "said"),
    [
        ("survey/visits", {"device": "a", "x": "far", "y": 1}, "x must be a number"),
        ("survey/visits", {"room": "Hall"}, "device is missing"),
        ("rules", {"name": "a", "when": "inside"}, "name the room or zone"),
    ],
)
def test_a_refusal_is_in_plain_words(served, path, sent, said):
    assert served.api.post(path, json=sent).json() == {"detail": said}


def test_the_history_database_is_neither_shown_with_its_password_nor_changed(served):
    served.store.site_settings.change({"history": "postgresql://ann:s3cret@127.0.0.1:1/db"})
    assert "s3cret" not in served.api.get("settings").raise_for_status().text
    assert "only with" in served.api.patch("settings", json={"history": None}).text
