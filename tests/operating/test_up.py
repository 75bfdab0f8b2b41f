import signal
import socket
import ssl
import stat
import time
from dataclasses import replace

import httpx
import pytest
from oidc_provider_mock import User, run_server_in_thread

from radiofix_broker import Broker, Subscriber
from radiofix_dashboard.users import Users
from radiofix_estimator.model import Model
from radiofix_estimator.training.fitting import fit
from radiofix_schemas.frames import ScanFrame, SurveyFrame, encode
from radiofix_site import audit
from radiofix_site.modelling.fitting import adopt_survey
from radiofix_store import open_store
from tests.support.mqtt import Probe, wait_for_login
from tests.support.processes import run_radiofix
from tests.support.servers import need_program
from tests.support.waiting import wait_until


@pytest.fixture
def store(tmp_path):
    with open_store(f"sqlite:///{tmp_path}/data/store.db") as opened:
        yield opened


def locate(broker, survey):
    with Subscriber(broker, devices=["cart"]) as site, Probe(broker) as cart:
        frame = ScanFrame(t=time.time(), rssi=survey.readings(0))
        assert cart.send("radiofix/default/scan/cart", encode(frame)) is None
        return next(site.locations())


def test_it_locates_and_has_kept_everything_when_started_again(
    tmp_path, start_up, survey, write_survey
):
    first = start_up("--survey", write_survey(survey))
    location = locate(first.broker, survey)
    assert (location.floor, location.room) == (survey.floor[0], survey.room[0])
    assert first.stop(signal.SIGINT) == 0
    assert "Traceback" not in first.stderr
    for path in (tmp_path / "data", *(tmp_path / "data").rglob("*")):
        assert stat.S_IMODE(path.stat().st_mode) & 0o077 == 0

    second = start_up("--survey", write_survey(survey))
    assert "unchanged" in second.stderr
    with Subscriber(second.broker) as site:
        state = site.get(60)
    assert (state.device, state.x) == ("cart", location.x)
    assert "cart" in httpx.get(f"{second.page}/api/sites/default/devices", timeout=60).text
    assert locate(second.broker, survey).model == location.model
    assert second.stop() == 0


def test_an_unchanged_survey_leaves_a_newer_model_active(store, survey):
    adopt_survey(store, survey)
    newer = fit(survey, "nearest")
    store.models.push(newer)
    adopt_survey(store, survey)
    assert store.models.active() == newer.id
    assert store.surveys.count() == len(survey)


def test_a_changed_survey_replaces_its_own_scans_and_builds_on_the_others(store, survey):
    adopt_survey(store, survey)
    annexe = [
        SurveyFrame(id=str(n), t=n, x=60, y=n, floor="1", room="Annexe", rssi={"annexe": -50})
        for n in range(6)
    ]
    store.surveys.add(("phone", frame) for frame in annexe)
    adopt_survey(store, replace(survey, xy=survey.xy + 1))
    assert store.surveys.count() == len(survey) + len(annexe)
    assert ("1", "Annexe") in Model.from_bytes(store.models.file(store.models.active())).rooms


def test_with_lan_a_new_login_is_located_and_the_page_needs_https_and_a_user(
    tmp_path, start_up, store, survey
):
    need_program("mosquitto")
    adopt_survey(store, survey)
    Users(store).put("front-desk", "viewer", "a long password")
    up = start_up("--lan", "--bind", "127.0.0.1", "--bridge", "--home-assistant")
    run_radiofix("login", "add", "cart", "--data-dir", tmp_path / "data", "-o", tmp_path)
    ca_file = tmp_path / "radiofix-ca.crt"
    cart = Broker.from_url(up.broker, "cart", tmp_path / "cart.password", ca_file)
    wait_for_login(cart)
    assert locate(cart, survey).room == survey.room[0]
    trusting = ssl.create_default_context(cafile=ca_file)
    answer = httpx.get(f"{up.page}/api/sites/default/devices", verify=trusting, timeout=60)
    assert answer.status_code == 401
    assert up.stop(signal.SIGINT) == 0
    assert "refused" not in up.stderr
    assert "Add a subscriber radiofix login add NAME --role viewer" in up.stdout


def test_with_lan_a_provider_stands_for_users(tmp_path, start_up, store, monkeypatch):
    need_program("mosquitto")
    monkeypatch.setenv("AUTHLIB_INSECURE_TRANSPORT", "1")  # the provider has no TLS
    monkeypatch.setenv("NO_PROXY", "localhost")
    (tmp_path / "secret").write_text("a secret")
    ivy = User(sub="ivy", claims={"groups": ["it"]})
    with run_server_in_thread(user_claims=[ivy]) as provider:
        options = [f"--oidc-issuer=http://localhost:{provider.server_port}", "--oidc-client=map"]
        options += ["--oidc-role=it=editor", f"--oidc-secret-file={tmp_path / 'secret'}"]
        up = start_up("--lan", "--bind", "127.0.0.1", "--history-days", 9, *options)
        trusting = ssl.create_default_context(cafile=tmp_path / "data/mosquitto/ca.crt")
        with httpx.Client(base_url=up.page, verify=trusting, timeout=60, trust_env=False) as page:
            assert page.get("/api/sites/default/devices").status_code == 401
            asking = page.get("/api/session/provider").headers["Location"]
            page.get(page.post(asking, data={"sub": "ivy"}).headers["Location"])
            assert page.get("/api/session").json()["role"] == "editor"
    assert [(row.what, row.detail) for row in audit.rows(store) if row.via == "command"] == [
        ("up", "history-days: 9.0")
    ]
    refused = run_radiofix("up", "--data-dir", tmp_path / "data", *options, status=1)
    assert "go with --lan" in refused.stderr


@pytest.mark.parametrize("option", ["--mqtt-port", "--http-port"])
def test_a_port_in_use_names_its_option(tmp_path, option):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        ports = {"--mqtt-port": 0, "--http-port": 0, option: taken.getsockname()[1]}
        options = [f"{name}={port}" for name, port in ports.items()]
        up = run_radiofix("up", "--data-dir", tmp_path, *options, status=1)
    assert f"port {ports[option]} is already in use" in up.stderr
    assert option in up.stderr


def test_the_demo_shows_estimate_against_truth_and_leaves_nothing(tmp_path, start_radiofix):
    places = dict.fromkeys(["HOME", "TMPDIR", "XDG_DATA_HOME"], tmp_path)
    demo = start_radiofix("demo", env=places, cwd=tmp_path)
    page = demo.wait_for(r"http://\S+")[0]
    wait_until(lambda: demo.stdout.count("; truth (") >= 12 or not demo.running)
    assert "<html" in httpx.get(page, timeout=60).text
    assert demo.stop() == 0
    assert float(demo.wait_for(r"simulated scans: mean error (\S+) m")[1]) < 5
    assert "Traceback" not in demo.stderr
    assert list(tmp_path.iterdir()) == []
