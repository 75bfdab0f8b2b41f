"""The operator's commands, as processes."""

import csv
import json
import time
import urllib.error
import urllib.request

import msgpack
import numpy as np
import pandas as pd
import pytest
from paho.mqtt import publish

from radiofix_broker.mqtt import Broker, Connection, Message
from radiofix_schemas.site import SiteFile
from radiofix_store import open_store
from tests.support.fixtures import Stack
from tests.support.live import Client, RunningWorker, office_model, office_scan
from tests.support.processes import Process, run_radiofix
from tests.support.servers import free_port, need_program
from tests.support.stored import NOON, PLANNED, PNG, move
from tests.support.waiting import wait_until


def fetch(port, path):
    try:
        with urllib.request.urlopen(f"http://127.0.0.1:{port}{path}", timeout=30) as reply:
            return reply.status, reply.read().decode()
    except urllib.error.HTTPError as error:
        return error.code, error.read().decode()


def test_a_worker_from_nothing_to_a_plain_clients_answer(
    mosquitto, redis, start_radiofix, tmp_path
):
    port, env = free_port(), {"RADIOFIX_STORE": redis.url, "RADIOFIX_BROKER": mosquitto.url}
    redis.stop()
    worker = start_radiofix("worker", "--metrics-port", port, "--log-format", "json", env=env)
    worker.wait_for("cannot reach the store")
    assert (fetch(port, "/healthz")[0], fetch(port, "/readyz")[0]) == (200, 503)
    redis.start()
    worker.wait_for("ready")
    wait_until(lambda: fetch(port, "/readyz") == (503, "waiting for a model\n"))

    office_model().save(tmp_path / "a.model")
    run_radiofix("model", "push", tmp_path / "a.model", env=env)
    wait_until(lambda: fetch(port, "/readyz")[0] == 200)
    frame = msgpack.packb({"v": 1, "t": 5, "rssi": office_scan()})
    topic = "radiofix/default/location/plain"
    with Process(need_program("mosquitto_sub"), "-p", mosquitto.port, "-t", topic, "-C", 1) as sub:
        while sub.running:
            publish.single(
                "radiofix/default/scan/plain", frame, hostname="127.0.0.1", port=mosquitto.port
            )
            time.sleep(0.2)
        assert json.loads(sub.stdout)["floor"] == "1"
    assert f'radiofix_model_info{{id="{office_model().id}"' in fetch(port, "/metrics")[1]

    mosquitto.stop()
    wait_until(lambda: "broker" in fetch(port, "/readyz")[1])
    assert worker.stop() == 0
    assert all(json.loads(line)["level"] for line in worker.stderr.splitlines())


def test_uji_as_published_is_located_live_as_offline(
    shared, mosquitto, redis, start_radiofix, tmp_path
):
    folder, model = shared / "data/as-published", tmp_path / "uji.model"
    scans, env = folder / "uji-validationData.csv.gz", {"RADIOFIX_STORE": redis.url}
    run_radiofix("fit", folder / "uji-trainingData.csv.gz", "-o", model)
    run_radiofix("model", "push", model, env=env)
    run_radiofix("locate", model, scans, "-o", tmp_path / "fixes.csv")
    start_radiofix("worker", "--broker", mosquitto.url, "--max-age", 60, env=env).wait_for("ready")
    with Client(mosquitto.url) as client:
        replay = "--replay", scans, "--device-per-scan", "--speed", 0
        run_radiofix("agent", "--broker", mosquitto.url, *replay)
        answers = client.wait("location", 1111)
    answers.sort(key=lambda answer: int(answer["device"].removeprefix("scan-")))
    live = pd.DataFrame(answers)[["x", "y"]].to_numpy()
    np.testing.assert_array_equal(live, pd.read_csv(tmp_path / "fixes.csv")[["x", "y"]])
    assert (
        np.hypot(*(live - pd.read_csv(scans)[["LONGITUDE", "LATITUDE"]].to_numpy()).T).mean() <= 8
    )


def test_models_are_listed_rolled_back_and_refused_when_damaged(tmp_path):
    env, models = {"RADIOFIX_DATA_DIR": tmp_path}, [office_model(), office_model("knn:k=2")]
    with open_store(f"sqlite:///{tmp_path}/store.db") as store:
        for model in models:
            store.models.push(model)
    (tmp_path / "cut.model").write_bytes(models[0].to_bytes()[:-50])
    assert (
        "damaged" in run_radiofix("model", "push", tmp_path / "cut.model", env=env, status=1).stderr
    )
    run_radiofix("model", "rollback", env=env)
    rows = run_radiofix("model", "list", env=env).stdout.splitlines()[1:]
    assert [row.split()[0] for row in rows] == ["active", models[1].id]


def test_a_site_and_its_history_survive_export_backup_and_restore(tmp_path):
    old, new = ({"RADIOFIX_DATA_DIR": tmp_path / name} for name in ("old", "new"))
    described = SiteFile(floors=PLANNED.floors, images={"ground": PNG}, earth={"lat": 1, "lon": 2})
    (tmp_path / "site.json").write_text(described.model_dump_json())
    run_radiofix("site", "import", tmp_path / "site.json", env=old)
    with open_store(f"sqlite:///{tmp_path}/old/store.db") as store:
        move(store, "=cmd()", NOON)
        move(store, "=cmd()", NOON + 100)
    run_radiofix("backup", tmp_path / "backup", env=old)
    run_radiofix("restore", tmp_path / "backup", env=new)
    assert SiteFile.model_validate_json(run_radiofix("site", "export", env=new).stdout) == described
    table = run_radiofix("history", "--since", "2026-01-01T12:01:00Z", env=new).stdout
    (row,) = csv.DictReader(table.splitlines())
    assert (row["device"], row["room"], row["time"][:19]) == (
        "'=cmd()",
        "'=lab",
        "2026-01-01T12:01:40",
    )
    run_radiofix("history", "=cmd()", "-o", tmp_path / "track.geojson", env=new)
    features = json.loads((tmp_path / "track.geojson").read_text())["features"]
    assert features[0]["geometry"]["coordinates"] == pytest.approx([2, 1], abs=1e-4)


def test_forget_clears_the_store_and_every_retained_message(mosquitto, redis):
    def retained():
        got = []
        connection = Connection(Broker.from_url(mosquitto.url), on_message=got.append)
        connection.subscribe("#")
        with connection:
            connection.publish(Message("end", b""))
            wait_until(lambda: any(message.topic == "end" for message in got))
        return [message for message in got if message.retain and "badge" in message.topic]

    with open_store(redis.url) as store:
        store.models.push(office_model())
    with (
        RunningWorker(Stack(mosquitto.url, redis.url), home_assistant=True),
        Client(mosquitto.url) as client,
    ):
        client.send("status/agent", "badge", b'{"online": true}', retain=True)
        client.ask("badge")
        wait_until(lambda: any(message.topic.endswith("config") for message in retained()))
    run_radiofix("forget", "badge", "--broker", mosquitto.url, "--store", redis.url)
    assert not retained()
    with redis.client() as raw:
        assert not [key for key in raw.scan_iter() if b"badge" in key + raw.dump(key)]


def test_a_forgotten_tag_stays_forgotten_while_receivers_hear_it(
    stack, store, client, start_radiofix
):
    store.models.push(office_model(kind="heard"))
    store.enrolment.add([("badge", "tag")])

    def heard():
        for receiver, level in office_scan().items():
            client.send("heard", receiver, {"t": time.time(), "rssi": {"tag": level}}, qos=0)
        time.sleep(0.1)
        return client.got("state", "badge")

    with RunningWorker(stack):
        wait_until(heard)
        forget = start_radiofix("forget", "badge", "--broker", stack.broker, "--store", stack.store)
        wait_until(lambda: heard() and not forget.running)
    assert forget.wait() == 0
    assert (store.tracks.get("badge"), list(store.history.points())) == (None, [])
    assert client.got("state", "badge")[-1] is None


def test_a_version_in_the_environment_is_not_an_option(tmp_path):
    run_radiofix("model", "list", env={"RADIOFIX_DATA_DIR": tmp_path, "RADIOFIX_VERSION": "1.2"})


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("history --store sqlite:///typo.db", "no store"),
        ("forget cart --store sqlite:///typo.db", "no store"),
        ("history --store redis://[", "a Redis URL is"),
    ],
)
def test_a_mistyped_store_is_not_taken_for_an_empty_one(tmp_path, command, cause):
    assert cause in run_radiofix(*command.split(), cwd=tmp_path, status=1).stderr
    assert not list(tmp_path.iterdir())
