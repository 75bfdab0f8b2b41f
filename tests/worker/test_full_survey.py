import json

from radiofix_broker.mqtt import Message
from radiofix_store.tables import surveys
from tests.support.mqtt import Probe
from tests.support.waiting import wait_until


def test_a_site_with_no_room_for_a_survey_scan_says_so(worker, client, store, monkeypatch):
    monkeypatch.setattr(surveys, "MAX_SCANS", 1)
    for name in ("s1", "s2", "s1"):
        client.send("survey", "cart", {"id": name, "t": 1, "rssi": {"a": -50}, "room": "lab"})
    stored, refused, repeat = client.wait("ack", 3)
    assert stored == repeat == {"v": 1, "id": "s1"}
    assert "at most 1 survey scans" in refused["error"]
    assert store.surveys.count() == 1


def test_a_survey_scan_in_json_is_answered_in_json(worker, stack, store):
    with Probe(stack.broker, "radiofix/default/ack/flow") as surveyor:
        for name, level in ("s1", -50), ("s2", 50):
            frame = {"v": 1, "id": name, "t": 1, "rssi": {"a": level}, "room": "lab"}
            surveyor.publish(Message("radiofix/default/survey/flow", json.dumps(frame).encode(), 1))
        wait_until(lambda: len(surveyor.heard) == 2)
    answers = {ack["id"]: "error" in ack for ack in (json.loads(m.payload) for m in surveyor.heard)}
    assert (answers, store.surveys.count()) == ({"s1": False, "s2": True}, 1)
