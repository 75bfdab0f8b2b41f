"""A second site in each specimen, with all that runs in the background. It is simulated.

Its model is relearnt, its rules have fired, and posts wait for a webhook that is failing.
"""

import json
import shutil
import subprocess
import time

from radiofix_schemas.groups import Description
from radiofix_schemas.rules import Rule
from radiofix_schemas.webhooks import Endpoint
from radiofix_site.alerts.webhooks import set_webhook
from radiofix_site.devices.groups import describe
from radiofix_site.modelling.relearning import relearn_site
from radiofix_site.modelling.surveys import import_survey
from radiofix_site.reports.usage import usage
from radiofix_site.tokens import Tokens
from radiofix_store.history.records import DAY
from radiofix_store.tables.alerts import Acknowledgement
from tests.support import servers
from tests.support.changing import IDS, louder, new_ids, renamed, sample_into, walks
from tests.support.endpoint import HookServer
from tests.support.fixtures import Stack
from tests.support.live import Client, RunningWorker
from tests.support.stored import NOON
from tests.support.waiting import wait_until

NAME = "busy"
RULES = [
    Rule(name="pump out", when="leaves", zone="Ward", group="pumps"),
    Rule(name="after hours", when="inside", zone="Lab", hours={"days": ["sat"], "end": "06:00"}),
]


def fill(store, url, model, survey):
    """Return a token that it has issued."""
    store.site_settings.change({"time-zone": "Europe/Berlin", "history-days": 36_500})
    store.site_settings.change({"away-seconds": 7_200}, "pump-1")
    import_survey(store, survey.take(slice(4)), "scan")
    store.models.push(model)
    today = renamed(walks(each=60), new_ids(IDS[:2]))
    sample_into(store, louder(today, IDS[9], 9))
    assert relearn_site(store, "scan").update
    store.models.rollback()
    sample_into(store, today.take(slice(0, None, 30)))
    store.receiver_rooms.put("node-1", "Ward")
    describe(store, {f"pump-{n}": Description("asset", ["pumps"]) for n in (1, 2)})
    store.rules.put(RULES)
    with HookServer(lambda _: 503) as server, servers.Mosquitto() as broker:
        set_webhook(store, Endpoint(name="pager", url=server.url, events=True))
        with Client(broker.url, NAME) as client, _worker(url, broker, NOON) as worker:
            wait_until(store.alerts.followed)
            moves = [(1, "Ward"), (2, "Ward"), (2, "Hall"), (2, "Ward"), (1, "Hall"), (1, "Hall")]
            for number, room in moves:
                _move(client, worker, f"pump-{number}", room)
                worker.skip(1)
                time.sleep(1)  # for the rules to see each move
            wait_until(lambda: len(store.alerts.all()) == 2 and server.posts)
    store.alerts.acknowledge(store.alerts.all()[0].fired.id, Acknowledgement(t=NOON, by="admin"))
    return Tokens(store).issue("gateway", "sightings")


def contents(store):
    """What its backup holds, as JSON."""
    found = {
        "models": [facts.model_dump() for facts in store.models.all()],
        "refused": sorted(store.models.refused("scan")),
        "settings": [store.site_settings.stored(), store.site_settings.away_seconds()],
        "facts": {name: one.model_dump() for name, one in store.device_facts.all().items()},
        "receiver rooms": store.receiver_rooms.all(),
        "rules": [rule.model_dump() for rule in store.rules.all()],
        "webhooks": [webhook.model_dump(exclude_unset=True) for webhook in store.webhooks.all()],
        "tokens": store.tokens.all(),
    }
    return json.loads(json.dumps(found)) | history(store)


def history(store):
    """Its stays and events, and the sums of them."""
    reports = [usage(store, NOON - DAY, NOON + DAY, "hour", group) for group in (None, "pumps")]
    found = {
        "stays": [stay[:5] for stay in store.history.stays()],
        "events": [event.model_dump() for event in store.history.events()],
        "totals": [*store.history.totals()],
        "usage": [[*report.rows()] for report in reports],
    }
    return json.loads(json.dumps(found, default=str))


def unfinished(store):
    """What no backup holds: alerts, and the sample for relearning."""
    found = {
        "alerts": [
            [part and part.model_dump(exclude_unset=True) for part in one]
            for one in store.alerts.all()
        ],
        "sample": store.relearning["scan"].recent.all(),
    }
    return json.loads(json.dumps(found))


def carry_on(store, url):
    """What the webhook gets once it works, and the pump that is out has come back."""
    with HookServer() as server, servers.Mosquitto() as broker:
        set_webhook(store, Endpoint(name="pager", url=server.url, events=True))
        with Client(broker.url, NAME) as client, _worker(url, broker, NOON + 30) as worker:
            _move(client, worker, "pump-1", "Ward")

            def posted(kind):
                bodies = map(json.loads, dict.fromkeys(post.body for post in server.taken))
                return [[b["type"], b["data"]["device"]] for b in bodies if kind in b["type"]]

            wait_until(lambda: ["alert.cleared", "pump-1"] in posted("alert."))
            wait_until(lambda: posted("event.").count(["event.entered", "pump-1"]) == 3)
    return {"alerts": posted("alert."), "pump-1": [t for t, d in posted("event.") if d == "pump-1"]}


def dump_postgres(url):
    """Plain SQL, without the comments and settings that differ between versions."""
    command = [shutil.which("pg_dump"), "--inserts", "--no-owner", "--no-privileges", url]
    lines = subprocess.run(command, check=True, capture_output=True, text=True).stdout.splitlines()
    skipped = ("--", "\\", "SET ", "SELECT pg_catalog.set_config")
    return "".join(f"{line}\n" for line in lines if line and not line.startswith(skipped))


def _worker(url, broker, now):
    worker = RunningWorker(Stack(broker.url, url), sites=(NAME,))
    worker.skip(now - time.time())
    return worker


def _move(client, worker, device, room):
    before = len(client.got("location", device))
    client.send("fix", device, {"t": worker.wall(), "room": room})
    client.wait("location", before + 1, device)
