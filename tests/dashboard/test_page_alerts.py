"""Rules and webhooks on a phone, in Chromium."""

from playwright.sync_api import expect

from radiofix_schemas.webhooks import Webhook
from tests.support.page import PHONE, opened, press, sees


def test_a_refused_rule_changes_nothing_and_a_copied_webhook_waits(browser, served):
    store, options = served.store, PHONE | {"timezone_id": "Asia/Tokyo", "refused_at_times": True}
    store.webhooks.put(Webhook(name="pager", url="http://127.0.0.1:9/", disabled=True, copied=True))
    with opened(browser, f"{served.url}/#/alerts", **options) as page:
        sees(page, "waits to be turned on")
        rules, cleared = (page.get_by_role("heading", name=name) for name in ("Rules", "Cleared"))
        assert rules.bounding_box()["y"] < cleared.bounding_box()["y"]
        press(page, "Turn on pager")
        expect(page.get_by_role("button", name="Test pager")).to_be_visible()
        assert not store.webhooks.get("pager").disabled

        press(page, "Add a rule")
        page.get_by_label("Name").fill("night/shift")
        page.get_by_role("combobox", name="Room or zone", exact=True).fill("Store")
        page.get_by_label("Only at certain hours").check()
        press(page, "Save")
        sees(page, "would break an MQTT topic")
        assert store.site_settings.get().time_zone is None
        page.get_by_label("Name").fill("night")
        press(page, "Save")
        sees(page, "Any device leaves Store, from 18:00 to 07:00")
        assert store.site_settings.get().time_zone == "Asia/Tokyo"
