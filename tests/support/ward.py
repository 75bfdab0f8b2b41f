"""A made-up ward in which porters may see a pump, and not a nurse or a safe."""

import time

from radiofix_schemas.frames import SurveyFrame
from radiofix_schemas.groups import Description
from radiofix_schemas.rules import Rule
from radiofix_site.alerts.rules import save_rules
from radiofix_site.devices.groups import describe
from radiofix_site.devices.renaming import rename_device
from radiofix_site.tokens import Tokens
from tests.support import hospital
from tests.support.mqtt import Probe
from tests.support.waiting import wait_until

PUMP, NURSE, SAFE = "pump-1", "nurse-hidden", "safe-hidden"
FORMER, UNSEEN = "former-hidden", "surveyor-hidden"
HIDDEN = NURSE, SAFE, FORMER, UNSEEN
ROOM = "Room 1"


def fill(dashboard):
    """All three are in one room, with a past and an alert. The dashboard needs a worker."""
    store = dashboard.store
    store.site.put(hospital.site())
    groups = {PUMP: ("asset", ["pumps"]), FORMER: ("person", ["staff"]), SAFE: ("asset", [])}
    describe(store, {name: Description(*facts) for name, facts in groups.items()})
    rename_device(store, FORMER, NURSE)
    store.enrolment.add([(SAFE, "c2:00:00:00:00:01")])
    store.site_settings.change({"away-seconds": 600}, UNSEEN)
    scan = SurveyFrame(id="a", t=1.0, rssi={"ap": -50}, room=ROOM)
    store.surveys.add([(UNSEEN, scan)])
    inside = {"when": "inside", "zone": ROOM}
    rules = [
        Rule(name="anyone", **inside),
        Rule(name="pumps", group="pumps", **inside),
        Rule(name="one", device=NURSE, **inside),
        Rule(name="crowd", when="crowd", zone=ROOM, more_than=1),
    ]
    save_rules(store, rules)
    hospital.stayed(store, *((own, "Room 2", 600, 300) for own in (PUMP, FORMER, SAFE)))
    with Probe(dashboard.broker) as probe:

        def all_alerts():
            for device in (PUMP, NURSE, SAFE):
                hospital.put(probe, device, ROOM)
            return len(store.alerts.all()) >= 6

        wait_until(all_alerts)


def bearer(store, name, role=None, **options):
    """The header of a new token."""
    return {"Authorization": f"Bearer {Tokens(store).issue(name, role=role, **options)}"}


def expire(store, name):
    store.tokens.put(name, store.tokens.get(name) | {"expires": time.time() - 1})
