"""A limited viewer's map in another site's frame, and issuing its token, in Chromium."""

import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect

from radiofix.hosting.page import ingress_page
from radiofix_broker.hosting.ports import LOOPBACK
from radiofix_site.plans.description import set_plan
from radiofix_site.tokens import Tokens
from tests.support import ward
from tests.support.dashboard import serving, serving_https
from tests.support.page import FIND, PATIENCE, go, listed, opened, press, sees
from tests.support.waiting import wait_until
from tests.support.ward import HIDDEN, PUMP

CALL = """async ([url, token]) => {
    const answer = await fetch(url, { headers: { Authorization: `Bearer ${token}` } });
    return (await answer.json()).map((one) => one.device);
}"""


@pytest.fixture
def intranet(tmp_path):
    """The origin and folder of another site, as localhost is to 127.0.0.1."""
    (folder := tmp_path / "intranet").mkdir()
    (folder / "favicon.ico").touch()
    handler = partial(SimpleHTTPRequestHandler, directory=folder)
    with ThreadingHTTPServer((LOOPBACK, 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        yield f"http://localhost:{server.server_port}", folder
        server.shutdown()


def test_porters_see_their_pumps_in_a_frame(browser, embedded, store_url, tmp_path, intranet, plan):
    origin, folder = intranet
    with (
        serving_https(embedded.url, store_url, tmp_path, worker=True) as site,
        browser.new_context(ignore_https_errors=True) as context,
    ):
        ward.fill(site)
        set_plan(site.store, "6", plan, (0, 0), 0, scale=0.05, width=1)
        site.store.site_settings.change({"web-origins": origin})
        page, errors = context.new_page(), []
        page.set_default_timeout(PATIENCE)
        page.goto(f"{site.url}/#/access")
        page.get_by_label("Name").fill("admin")
        page.get_by_label("Password").fill("admin's password")
        press(page, "Log in")
        press(page, "Issue a token")
        page.get_by_label("Name").fill("porters")
        page.get_by_label("Only these groups").fill("pumps")
        page.get_by_label("Expires after").fill("30")
        with page.expect_response(lambda one: one.request.method == "POST") as issued:
            press(page, "Issue")
        token = issued.value.json()["token"]
        sees(page, "only pumps · expires")
        wait_until(lambda: origin in site.api.get(site.url).headers["Content-Security-Policy"])

        page.on("pageerror", lambda error: errors.append(error.stack))
        page.on("console", lambda said: said.type == "error" and errors.append(said.text))
        framing = f'<iframe src="{site.url}/#/live?token={token}" width=1200 height=680></iframe>'
        (folder / "index.html").write_text(framing)
        page.goto(origin)
        frame = page.locator("iframe").element_handle().content_frame()
        expect(listed(frame)).to_have_text([PUMP])
        wait_until(lambda: frame.evaluate(FIND, [0, "plan"]), "the plan")
        tabs = {"Live": PUMP, "Alerts": f"{PUMP} is in", "Usage": "Room 2", "History": "Room 2"}
        assert {name.split()[0] for name in frame.locator("nav a").all_inner_texts()} == {*tabs}
        for tab, text in tabs.items():
            frame.locator("nav a").filter(has_text=tab).click()
            sees(frame.locator("main"), text)
            assert not [name for name in HIDDEN if name in frame.content()]
        with page.expect_download() as download:
            go(frame, "Stays as CSV")
        rows = download.value.path().read_text().splitlines()[1:]
        assert {row.partition(",")[0] for row in rows} == {PUMP}
        assert page.evaluate(CALL, [f"{site.url}/api/sites/default/devices", token]) == [PUMP]
        assert errors == []

        Tokens(site.store).revoke("porters")
        sees(frame, "needs a viewer's token")


def test_ingress_offers_no_token(browser, embedded, store_url):
    with (
        serving(embedded.url, store_url, page=ingress_page(LOOPBACK, 0, LOOPBACK)) as site,
        opened(browser, f"{site.url}/#/access") as page,
    ):
        sees(page, "Nothing has been recorded yet")
        expect(page.get_by_text("token")).to_have_count(0)
        go(page, "Set up", "Radios")
        expect(page.get_by_role("link", name="Radios")).to_have_attribute("aria-current", "step")
        expect(page.get_by_text("token")).to_have_count(0)
