"""A worker answers frames that are JSON."""

import json
import time

from tests.support.live import office_scan


def test_a_scan_and_a_fix_are_answered(worker, client):
    frame = {"v": 1, "t": time.time(), "battery": 40}
    client.send("scan", "cart", json.dumps(frame | {"rssi": office_scan()}).encode())
    client.send("fix", "ann", json.dumps(frame | {"room": "Lab"}).encode())
    assert client.wait("location", 1, "cart")[0]["x"] is not None
    (state, *_) = client.wait("state", 1, "ann")
    assert (state["room"], state["battery"]) == ("Lab", 40)
