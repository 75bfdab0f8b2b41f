"""Alerts while workers are killed at random, and the webhook's endpoint is down for a minute.

Simulated pumps share fixes that take them out of a ward and back. A move counts once a worker has
answered it, since a live frame may be lost with the worker that had it.
"""

import json
import random
import sys
import threading
import time
from collections import Counter, defaultdict
from contextlib import ExitStack

from benchmarks.rig.site import WorkerProcess
from radiofix_broker.background import repeating
from radiofix_schemas.rules import Rule
from radiofix_schemas.webhooks import Endpoint
from radiofix_site.alerts.webhooks import set_webhook, webhook_reports
from radiofix_store import open_store
from tests.support.endpoint import HookServer
from tests.support.live import Client
from tests.support.mqtt import Probe
from tests.support.servers import Mosquitto, Redis
from tests.support.waiting import wait_until

PUMPS, WORKERS, SECONDS = 20, 3, 100
DOWN_FROM, DOWN_UNTIL = 15, 75
MOVE_SECONDS, KILL_SECONDS = 3.0, 5.0


def _move(client: Client, pump: str, leave: threading.Event, moves: Counter[str]) -> None:
    def go(room: str) -> None:
        asked = time.time()
        while not any(one["t"] >= asked for one in client.got("location", pump)):
            client.send("fix", pump, {"t": time.time(), "room": room})
            time.sleep(0.3)
        time.sleep(random.uniform(0, MOVE_SECONDS))

    go("Ward")
    while not leave.is_set():
        go("Hall")
        go("Ward")
        moves[pump] += 1


def _judge(name: str, received: list[tuple[str, dict]], moves: Counter[str]) -> bool:
    """Each move must have one id for firing and one for clearing, however often those came."""
    bodies = defaultdict(set)
    for identity, alert in received:
        bodies[identity].add(json.dumps(alert, sort_keys=True))
    once = dict(received).values()
    counts = [Counter(a["device"] for a in once if a["type"] == t) for t in ("fired", "cleared")]
    right = counts == [moves, moves] and all(len(own) == 1 for own in bodies.values())
    print(
        f"{name}: {len(once)} of {2 * moves.total()} messages, and {len(received) - len(once)}"
        f" repeats under the same ids: {'ok' if right else 'WRONG'}"
    )
    return right


def main() -> None:
    """Print what arrived, and fail unless that is every alert."""
    with ExitStack() as running:
        start = running.enter_context
        broker, url = start(Mosquitto()).url, start(Redis()).url
        store, client = start(open_store(url)), start(Client(broker))
        probe = start(Probe(broker, "radiofix/default/alert/+"))
        server = start(HookServer(lambda _: time.sleep(0.02) or 200))
        store.rules.put([Rule(name="pump-out", when="leaves", zone="Ward")])
        store.site_settings.change({"away-seconds": 3_600})
        set_webhook(store, Endpoint(name="hook", url=server.url))
        workers = [start(WorkerProcess(broker, url)) for _ in range(WORKERS)]
        wait_until(store.alerts.followed)

        def kill() -> None:
            random.choice([worker for worker in workers if worker.running]).kill()
            workers.append(start(WorkerProcess(broker, url)))

        leave, moves = threading.Event(), Counter[str]()
        pumps = [
            threading.Thread(target=_move, args=(client, f"pump-{n}", leave, moves))
            for n in range(PUMPS)
        ]
        with repeating(kill, KILL_SECONDS):
            for pump in pumps:
                pump.start()
            time.sleep(DOWN_FROM)
            server.stop()
            time.sleep(DOWN_UNTIL - DOWN_FROM)
            server.start()
            time.sleep(SECONDS - DOWN_UNTIL)
            leave.set()
            for pump in pumps:
                pump.join()

        def waiting() -> int:
            unsent = store.log.lag("alerts") + store.alerts.outbox.count()
            return unsent + webhook_reports(store)[0].waiting

        wait_until(lambda: not waiting(), "the queues to empty", 180)
        print(f"{moves.total()} moves, and {len(workers) - WORKERS} workers killed")
    published = [json.loads(message.payload) for message in probe.heard]
    verdicts = [
        _judge("MQTT", [(one["id"], one) for one in published], moves),
        _judge("webhook", [(p.headers["webhook-id"], p.data) for p in server.taken], moves),
    ]
    sys.exit(not all(verdicts))


if __name__ == "__main__":
    main()
