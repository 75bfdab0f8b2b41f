from radiofix_store.tables import surveys


def test_a_site_with_no_room_for_a_survey_scan_says_so(worker, client, store, monkeypatch):
    monkeypatch.setattr(surveys, "MAX_SCANS", 1)
    for name in ("s1", "s2", "s1"):
        client.send("survey", "cart", {"id": name, "t": 1, "rssi": {"a": -50}, "room": "lab"})
    stored, refused, repeat = client.wait("ack", 3)
    assert stored == repeat == {"v": 1, "id": "s1"}
    assert "at most 1 survey scans" in refused["error"]
    assert store.surveys.count() == 1
