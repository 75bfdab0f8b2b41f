"""The examples of logins, TLS, the dashboard's users, and checking a site."""

import json
import re
import ssl
import subprocess

import httpx

from tests.docs.pages import examples
from tests.docs.sandbox import LAN, get
from tests.support.servers import HOST, need_program

CERTIFICATE = (
    "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=map"
    f" -addext subjectAltName=IP:{HOST} -keyout map.key -out map.crt"
)


@examples("docs/guide/security.md", logins="login revoke", printed="--device cart-7")
@examples("docs/guide/agents.md", agent="radiofix-agent scan")
def test_logins_and_an_agent_that_uses_one(sandbox, logins, printed, agent):
    device, surveyor, many, listing, revoke = logins.commands
    install, scan, publish = agent.commands
    up = sandbox.up("radiofix up --lan", **LAN)
    sandbox.run("radiofix model push given.model")
    assert sandbox.run(device).stdout == re.sub(r"mqtts://\S+", up.broker, printed.text)
    sandbox.run(surveyor)
    (sandbox.folder / "carts.txt").write_text("cart-8\ncart-9\n")
    sandbox.run(many)
    assert {file.stem for file in sandbox.folder.glob("logins/*.password")} == {"cart-8", "cart-9"}
    assert re.search("(?s)cart-7 +device.*cart-9.*phone-1 +surveyor", sandbox.run(listing).stdout)

    sandbox.run(install)
    assert list(sandbox.records("distributions")) == ["radiofix-agent"]
    assert "02:00:00:00:01:01" in sandbox.run(scan).stdout
    publishing = sandbox.start(publish)
    assert sandbox.wait_for_device("cart-7")["room"] == "Reception"
    assert publishing.stop() == 0
    sandbox.run(revoke)
    assert "refused" in sandbox.run(publish, status=1).stderr


@examples("docs/guide/running.md", phone="user add", doctor="radiofix doctor")
def test_the_dashboard_from_a_phone_and_the_doctor(sandbox, phone, doctor):
    add_user, lan = phone.commands
    plain, secured = doctor.commands
    sandbox.run("radiofix model push given.model")
    up = sandbox.up()
    sandbox.wait_for_worker()
    assert "answered in" in sandbox.run(plain).stdout
    assert up.stop() == 0

    password = sandbox.run(add_user).stdout.strip()
    up = sandbox.up(lan, **LAN)
    sandbox.run("radiofix login add worker --role worker")
    trust = ssl.create_default_context(cafile=sandbox.folder / "radiofix-ca.crt")
    assert get(f"{up.page}/api/sites/default/devices", verify=trust).status_code == 401
    login = {"user": "front-desk", "password": password}
    session = httpx.post(f"{up.page}/api/session", json=login, verify=trust, trust_env=False)
    assert session.is_success, session.text

    for value in (up.broker, '"$store"', "worker.password", "radiofix-ca.crt"):
        secured = re.sub("URL|FILE", value, secured, count=1)
    assert "answered in" in sandbox.run(secured, store=sandbox.store_url).stdout


@examples("docs/guide/dashboard.md", public="--public-url", api="curl")
def test_the_dashboard_beyond_this_machine(open_site, redis, sandbox, public, api):
    editor, viewer, own_certificate, behind_proxy = public.commands
    local, log_in, stream = api.commands
    sandbox.allow("curl")
    sandbox.serve(6379, redis)
    site = open_site()
    site.ask("cart-7")
    dashboard = sandbox.start("radiofix dashboard")
    sandbox.wait_for_device("cart-7")
    assert [device["device"] for device in json.loads(sandbox.run(local).stdout)] == ["cart-7"]
    assert dashboard.stop() == 0

    sandbox.run(editor)
    login = {"user": "lobby", "password": sandbox.run(viewer).stdout.strip()}
    (sandbox.folder / "login.json").write_text(json.dumps(login))
    subprocess.run([need_program("openssl"), *CERTIFICATE.split()], cwd=sandbox.folder, check=True)
    dashboards = sandbox.start(own_certificate), sandbox.start(behind_proxy)
    trust = ssl.create_default_context(cafile=sandbox.folder / "map.crt")
    path = "/api/sites/default/devices"
    assert get(sandbox.url("https", 8443) + path, verify=trust).status_code == 401
    sandbox.run(log_in)
    sandbox.start(stream).wait_for("data:.*cart-7")

    cookie = "=".join((sandbox.folder / "cookies").read_text().split()[-2:])
    proxied = {"Cookie": cookie, "X-Forwarded-Proto": "https", "X-Forwarded-For": HOST}
    assert get(sandbox.url("http", 8080) + path, headers=proxied).status_code == 200
    assert get(sandbox.url("http", 8080) + path, headers={"Cookie": cookie}).status_code == 403
    assert [job.stop() for job in dashboards] == [0, 0]
