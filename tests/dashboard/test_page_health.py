"""Health with real agents, and the page under `up --lan`, in Chromium."""

import re

from playwright.sync_api import expect

from radiofix_dashboard.users import Users
from radiofix_store import open_store
from tests.support.live import office_model, office_scan
from tests.support.mqtt import Probe
from tests.support.page import PHONE, answer, go, listed, opened, press, sees
from tests.support.proxy import Proxy
from tests.support.radios import iw_scan
from tests.support.servers import free_port, need_program


def site_with_model(folder):
    with open_store(f"sqlite:///{folder}/store.db") as store:
        store.models.push(office_model())
        Users(store).put("admin", "editor", "admin's password")
    return "--data-dir", folder


def test_an_agent_s_dropped_link_is_shown_and_outlives_a_restart(
    browser, tools, tmp_path, start_radiofix
):
    mqtt, http = free_port(), free_port()
    command = "up", "--mqtt-port", mqtt, "--http-port", http, *site_with_model(tmp_path / "site")
    (up := start_radiofix(*command)).wait_for("is running")
    tools.install_iw(iw_scan(office_scan()))
    url = f"http://127.0.0.1:{http}/#/health"
    with (
        Proxy(f"mqtt://127.0.0.1:{mqtt}") as link,
        opened(browser, url, offline_at_times=True) as page,
    ):
        options = "--broker", link.url, "--device", "laptop", "--interval", 0.5
        agent = start_radiofix("agent", *options, env=tools.env)
        row, verdict = page.locator("li", has_text="laptop"), page.locator(".verdict")
        expect(row).to_contain_text("Working")
        with link.down():
            expect(row).to_contain_text("offline since")
            expect(verdict).to_contain_text("The agent laptop is offline")
        expect(verdict).to_contain_text("All is in order")

        agent.stop()
        expect(row).to_contain_text("offline since")
        since = re.search(r"offline since .*\d", row.inner_text())[0]
        up.stop()
        sees(page, "Connection lost")
        start_radiofix(*command).wait_for("is running")
        page.reload()
        expect(row).to_contain_text(since)
        press(page, "Take laptop off the list")
        press(page, "Take off")
        expect(verdict).to_contain_text("All is in order")


def test_nothing_is_shown_as_zero_while_it_is_unknown(browser, served):
    with Probe(served.broker) as probe, opened(browser, served.url) as page:
        probe.send("radiofix/default/status/agent/frozen", b'{"online": true, "scan_age": 0}')
        held = []
        page.route("**/health/transmitters", lambda route, _: held.append(route))
        go(page, "Health")
        expect(page.locator(".tile", has_text="Transmitters")).to_contain_text("checking…")
        held[0].continue_()
        sees(page, re.compile("last known scan [1-9]"))


def test_a_phone_logs_in_to_up_lan_and_adds_another(browser, tools, tmp_path, start_radiofix):
    need_program("mosquitto")
    ports = "--mqtt-port", 0, "--http-port", 0, "--bind", "127.0.0.1"
    site = site_with_model(tmp_path / "site")
    url = start_radiofix("up", "--lan", "--bridge", *ports, *site).wait_for(r"https://\S+:\d+")[0]
    issued = start_radiofix("login", "add", "laptop", "-o", tmp_path, *site)
    login = issued.wait_for("--broker .*")[0].split()
    tools.install_iw(iw_scan(office_scan()))
    start_radiofix("agent", *login, "--interval", 0.5, env=tools.env)
    with opened(browser, url, refused_at_times=True, **PHONE) as page:
        page.get_by_label("Name").fill("admin")
        page.get_by_label("Password").fill("a guess")
        press(page, "Log in")
        sees(page, "is wrong")
        page.get_by_label("Password").fill("admin's password")
        press(page, "Log in")
        expect(listed(page)).to_have_text(["laptop"])

        go(page, "Set up", "Devices")
        press(page, "Add a phone")
        answer(page, "ann")
        expect(page.get_by_role("img", name="QR code")).to_be_in_viewport(ratio=1)
        press(page, "Close")
        press(page, "Revoke ann")
        press(page, "Revoke")
        expect(page.get_by_role("button", name="Revoke ann")).to_be_hidden()
        press(page, "Log out admin")
        expect(page.get_by_label("Password")).to_be_visible()
