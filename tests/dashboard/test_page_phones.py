"""Adding a phone, with a real broker's folder."""

from playwright.sync_api import expect

from radiofix_dashboard.users import Users
from radiofix_store import open_store
from tests.support.page import PHONE, opened, press
from tests.support.servers import need_program

PLAIN_HTTP = "delete Navigator.prototype.clipboard"  # as on any address but loopback


def test_a_phones_settings_open_at_their_top_and_can_be_copied(browser, tmp_path, start_radiofix):
    need_program("mosquitto")
    site = "--data-dir", tmp_path
    with open_store(f"sqlite:///{tmp_path}/store.db") as store:
        Users(store).put("ed", "editor", "ed's password")
    ports = "--mqtt-port", 0, "--http-port", 0, "--bind", "127.0.0.1"
    url = start_radiofix("up", "--lan", *ports, *site).wait_for(r"https://\S+:\d+")[0]
    small = PHONE | {"viewport": {"width": 390, "height": 640}}
    with opened(browser, f"{url}/#/setup/devices", refused_at_times=True, **small) as page:
        page.evaluate(PLAIN_HTTP)
        page.get_by_label("Name").fill("ed")
        page.get_by_label("Password").fill("ed's password")
        press(page, "Log in")
        press(page, "Add a phone")
        page.get_by_label("The name to track").fill("Zoë's phone")
        press(page, "Add")
        expect(page.get_by_text("trust only public certificates")).to_be_in_viewport(ratio=1)
        expect(page.get_by_role("group", name="User")).to_contain_text("Zoes-phone")
        assert "%" not in page.locator("dialog").inner_text()
        password = page.get_by_role("group", name="Password").locator("code").inner_text()
        press(page, "Copy password")
        press(page, "Close")
        press(page, "Add a phone")
        page.keyboard.press("Control+v")
        expect(page.get_by_label("The name to track")).to_have_value(password)
