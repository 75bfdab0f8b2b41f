"""From a device's move to `alert/<rule>` and a webhook, through running workers."""

import json
import time

from radiofix_schemas.rules import Rule
from radiofix_schemas.webhooks import Endpoint
from radiofix_site.alerts.webhooks import set_webhook
from radiofix_store import open_store
from tests.support.endpoint import HookServer
from tests.support.live import Client, RunningWorker
from tests.support.mqtt import Probe
from tests.support.waiting import wait_until


def test_an_alert_fires_once_and_clears_under_another_worker(stack):
    with (
        open_store(stack.store) as store,
        HookServer(lambda _: 503) as server,
        Client(stack.broker) as client,
        Probe(stack.broker, "radiofix/default/alert/+") as probe,
    ):
        store.rules.put([Rule(name="pump out", when="leaves", zone="Ward")])
        set_webhook(store, Endpoint(name="w", url=server.url, events=True))

        def move(room):
            client.send("fix", "pump", {"t": time.time(), "room": room})

        with RunningWorker(stack) as worker:
            worker.skip(6)  # its grace period
            wait_until(store.alerts.followed)
            move("Ward")
            move("Hall")
            wait_until(lambda: probe.heard and server.posts)
        server.answer = lambda _: 200
        with RunningWorker(stack) as worker:
            worker.skip(12)
            move("Ward")
            wait_until(lambda: len({m.payload for m in probe.heard}) == 2)
            wait_until(lambda: [e["zone"] for e in client.got("event")].count("Ward") >= 3)
            told = {event["id"] for event in client.got("event")}
            wait_until(lambda: len({post.data["id"] for post in server.taken}) >= len(told) + 2)
    assert {(one.topic, one.qos) for one in probe.heard} == {("radiofix/default/alert/pump out", 1)}
    alerts = [json.loads(payload) for payload in dict.fromkeys(m.payload for m in probe.heard)]
    assert [(one["type"], one["device"]) for one in alerts] == [
        ("fired", "pump"),
        ("cleared", "pump"),
    ]
    posted = {post.data["id"]: post.data for post in server.taken}
    assert [one for one in posted.values() if "rule" in one] == alerts
    assert all(posted[e["id"]] == e for e in client.got("event") if e["id"] in told)
