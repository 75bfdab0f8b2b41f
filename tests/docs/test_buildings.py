"""The examples of gateways, phones, alerts and usage."""

import json
import shutil
import time

from radiofix_broker.hosting.mosquitto.certificates import certify_server
from radiofix_schemas.groups import Description
from radiofix_site.devices.groups import describe
from radiofix_store import open_store
from radiofix_store.history.records import Records, Span
from tests.docs.pages import examples
from tests.docs.sandbox import LAN
from tests.support.endpoint import HookServer
from tests.support.servers import need_program
from tests.support.stored import record
from tests.support.two_floors import draw
from tests.support.waiting import wait_until


@examples("docs/guide/sources.md", mapping="[ruuvi]", trying="sample.json", posting="token add hub")
def test_a_mapping_and_a_post(sandbox, mapping, trying, posting):
    (sandbox.folder / "gateways.toml").write_text(mapping.text)
    sample = {"gw_mac": "02:00:00:AA:00:01", "rssi": -62, "ts": "1767225600", "data": "020106"}
    (sandbox.folder / "sample.json").write_text(json.dumps(sample))
    show, up = trying.commands
    assert "02:00:00:aa:00:01,c2:00:00:00:00:01,-62.0,,2026-01-01T00:00" in sandbox.run(show).stdout
    sandbox.allow("curl")
    sandbox.up(up).wait_for("bridging")
    issue, post, mist = posting.commands
    assert json.loads(sandbox.run(issue + post).stdout)["taken"] == 1
    assert "ingest/mist" in sandbox.run(mist).stderr


@examples("docs/guide/phones.md", example="fullchain.pem")
def test_a_phones_login(sandbox, tmp_path, example):
    need_program("mosquitto")
    certify_server(tmp_path, ["localhost"])
    for own, name in (("server.crt", "fullchain.pem"), ("server.key", "privkey.pem")):
        shutil.copy(tmp_path / own, sandbox.folder / name)
    up, add = example.commands
    sandbox.up(up, **LAN)
    assert "host localhost" in sandbox.run(add).stdout
    assert (sandbox.folder / "ann.png").exists()


@examples("docs/guide/alerts.md", file='"rules"', rules="rule import", webhooks="webhook add")
def test_rules_and_webhooks(sandbox, open_site, file, rules, webhooks):
    (sandbox.folder / "rules.json").write_text(file.text)
    client = open_site()
    zone, import_, list_, export, remove = rules.commands
    add, test, list_webhooks, rotate, remove_webhook = webhooks.commands
    sandbox.run(zone)
    assert "pump-out cannot fire yet" in sandbox.run(import_).stderr
    with HookServer() as server, open_store(sandbox.store_url) as store:
        sandbox.serve(1880, server)
        sandbox.run(add)
        sandbox.run(test)
        for number in range(13):
            client.send("fix", f"guest-{number}", {"t": time.time(), "room": "Lab"})
        wait_until(lambda: len(server.taken) == 2)
        assert "open: Lab holds 13, more than 12" in sandbox.run(list_).stdout
        sandbox.run(export)
        assert len(json.loads((sandbox.folder / "rules.json").read_text())["rules"]) == 6
        sandbox.run(remove)
        wait_until(lambda: server.taken[-1].data.get("type") == "cleared")
        assert "last delivery" in sandbox.run(list_webhooks).stdout
        assert sandbox.run(rotate).stdout.strip() == store.webhooks.get("pager").secret
        sandbox.run(remove_webhook)
        assert not store.webhooks.all()


@examples("docs/guide/usage.md", example="radiofix usage")
def test_usage(sandbox, example):
    zone, march, week, ward = example.commands
    sandbox.run(zone)
    with open_store(sandbox.store_url) as store:
        describe(store, {"pump": Description("asset", ["pumps"])})
        for start in (1_772_317_800, time.time() - 7_200):  # half an hour before March in Berlin
            record(store, Records(spans=[Span("pump", start, start + 3_600, [("1", "Ward")])]))
    assert sandbox.run(march).stdout.split()[1:] == [
        "2026-03-01T00:00:00+01:00,1,Ward,,0.5,0.5,1,0"
    ]
    sandbox.run(week)
    assert ",Ward,pumps," in (sandbox.folder / "week.csv").read_text()
    assert ",1,Ward,," in sandbox.run(ward).stdout


@examples("docs/guide/renaming.md", example="rename-floor")
def test_renaming(sandbox, example):
    sandbox.run("radiofix device add keys 02:00:00:bb:00:07")
    with open_store(sandbox.store_url) as store:
        draw(store, ("1", ["Hall"], []), ("2", ["Hall"], []))
        for command in example.commands:
            sandbox.run(command)
        assert [*store.site.get().places()][1::2] == [("1", "Hall"), ("Upstairs", "Landing")]
        assert [*store.enrolment.names().values()] == ["Car keys"]
