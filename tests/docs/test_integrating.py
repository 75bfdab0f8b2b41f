"""The integrator's guide, from a token to contacts."""

import csv
import io
import json
import math

from radiofix_schemas.earth import Earth
from radiofix_schemas.site import Site
from radiofix_store import open_store
from tests.docs.pages import examples
from tests.docs.sandbox import get

EARTH = Earth(lat=48.1, lon=11.5)


@examples(
    "docs/guide/integrating.md",
    locate="token add",
    geolocate="wifiAccessPoints",
    publish="mosquitto_pub",
    ask="radiofix contacts",
)
def test_the_integrators_guide(open_site, sandbox, locate, geolocate, publish, ask):
    add_token, post = locate.commands
    in_a_room, contacts = ask.commands
    sandbox.allow("curl", "mosquitto_pub", "date")
    site = open_site()
    dashboard = sandbox.start('radiofix dashboard --store "$store"', store=sandbox.store_url)
    with open_store(sandbox.store_url) as store:
        store.site.put(Site(earth=EARTH))
    sandbox.run(add_token)
    get(f"{sandbox.url('http', 8080)}/api/session")

    def answer(command):
        return json.loads(sandbox.run(command).stdout)

    def devices(command):
        return {row["device"] for row in csv.DictReader(io.StringIO(sandbox.run(command).stdout))}

    alone = answer(post)
    assert (alone["room"], alone["device"], alone["outside"]) == ("Reception", "", False)
    position = answer(geolocate.text)
    assert math.dist(EARTH.xy(*position["location"].values()), (4, 3)) < position["accuracy"]

    sandbox.run(publish.text)
    assert site.wait("location", 1, "cart-8")[0]["room"] == "Reception"
    assert answer(post.replace('{"rssi"', '{"device": "cart-7", "rssi"'))["device"] == "cart-7"
    for device in "cart-7", "cart-8":
        site.ask(device)
    assert devices(in_a_room) == {"cart-7", "cart-8"}
    assert devices(contacts) == {"cart-7"}
    assert dashboard.stop() == 0
    assert "key=" not in dashboard.output
