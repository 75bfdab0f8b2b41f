"""What every kind of store must do."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from radiofix_schemas.prior import Prior, RoomWeight
from radiofix_schemas.site import Site
from radiofix_schemas.versions import NewerFormatError
from radiofix_site.devices.forget import forget
from radiofix_site.plans.description import export_site
from radiofix_store import DeviceState, StoreError, open_store
from radiofix_store.backends.base import LEASE_SECONDS, STAMP_BYTES, Write
from radiofix_store.formats import pack_device_state
from radiofix_store.tables.devices import EnrolmentConflictError
from tests.support.stored import NOON, PLANNED, PNG, Blob, move, surveyed


def test_rollback_undoes_activations_one_kind_at_a_time(store):
    for model in (Blob("a1"), Blob("b2"), Blob("h3", "heard"), Blob("c4")):
        store.models.push(model)
    store.models.push(Blob("d5"), activate=False)
    assert [m.id for m in store.models.all() if m.active] == ["h3", "c4"]
    assert [store.models.rollback().id, store.models.rollback().id] == ["b2", "a1"]
    with pytest.raises(StoreError, match="no earlier model"):
        store.models.rollback()
    assert store.models.activate("d").id == store.models.active() == "d5"
    assert store.models.active("heard") == "h3"
    assert store.models.file("c4") == Blob("c4").to_bytes()


def test_only_an_inactive_model_can_be_removed(store):
    store.models.push(Blob("a"))
    store.models.push(Blob("b"))
    with pytest.raises(StoreError, match="is active"):
        store.models.remove("b")
    store.models.remove("a")
    assert store.models.activations() == [facts.id for facts in store.models.all()] == ["b"]


def test_pushes_at_the_same_time_are_all_kept(store):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(store.models.push, [Blob(f"m{n}") for n in range(12)]))
    assert len(store.models.activations()) == 12


def test_a_survey_scan_sent_twice_is_stored_once(store):
    store.surveys.add([("cart", surveyed(n)) for n in range(700)])
    store.surveys.add([("cart", surveyed(0)), ("phone", surveyed(0, "door"))])
    assert [(v.id, v.scans) for v in store.surveys.visits()] == [("desk", 700), ("door", 1)]
    assert store.surveys.remove("desk") == 700
    assert store.surveys.scans() == [("phone", surveyed(0, "door"))]


def test_a_plan_image_lives_as_long_as_a_floor_uses_it(store):
    with pytest.raises(StoreError, match="not given"):
        store.site.put(PLANNED)
    store.site.put(PLANNED, {"ground": PNG})
    store.site.put(PLANNED, replacing=PLANNED)
    assert export_site(store).images == {"ground": PNG}
    with pytest.raises(StoreError, match="someone else"):
        store.site.put(Site(), replacing=Site())
    store.site.put(Site())
    assert store.site.image("ground") is None


def test_revisions_show_which_table_changed(store):
    before = store.revisions()
    store.enrolment.add([("badge", "02-00-00-BB-00-02")])
    assert {table for table, _ in store.revisions().items() - before.items()} == {
        "enrolled",
        "register_lock",
    }
    assert store.enrolment.names() == {"02:00:00:bb:00:02": "badge"}


def test_a_write_from_a_stale_read_changes_nothing(store):
    assert move(store, "cart", NOON)
    assert not move(store, "cart", NOON + 1, expected=b"", outbox=[b"event"])
    assert store.tracks.get("cart").ordering.last_received_at == NOON
    assert len(list(store.history.points())) == len(list(store.history.events())) == 1
    assert store.tracks.table.claim(NOON + 100, 100)[:2] == (["cart"], [])


def test_a_batch_spans_buckets_and_keeps_its_order(store):
    table, devices = store.tracks.table, [f"d{n}" for n in range(200)]
    writes = [
        Write(d, b"stale..." * (n % 2), pack_device_state(DeviceState(rev=n)), NOON)
        for n, d in enumerate(devices)
    ]
    assert table.commit(writes, NOON) == [True, False] * 100
    assert table.read(devices) == [None if w.expected else w.state for w in writes]
    assert table.count() == len(dict(store.tracks.all())) == 100
    assert table.commit([Write("d0", writes[0].state[:STAMP_BYTES], b"", 0)], NOON) == [True]
    assert "d0" not in table.claim(NOON, 10_000)[0]


def test_a_claim_is_a_lease_that_runs_out(store):
    table, later = store.tracks.table, NOON + 10 + LEASE_SECONDS
    move(store, "cart", NOON, outbox=[b'{"id": "a/1"}'])
    due = (["cart"], [("cart", b'{"id": "a/1"}')])
    assert table.claim(NOON + 1, 100)[:2] == ([], [])
    assert table.claim(NOON + 10, 100)[:2] == due
    assert table.claim(NOON + 11, 100)[:2] == ([], [])
    assert table.claim(later, 100)[:2] == due
    table.sent(due[1])
    assert table.claim(later + 100, 100)[:2] == (["cart"], [])


def test_forgetting_leaves_no_trace_and_spares_the_others(store):
    for device in ("alpha", "alphabet"):
        move(store, device, NOON, outbox=[b"event"])
        store.enrolment.add([(device, f"tag-{device}")])
        store.priors.put({device: Prior(rooms=[RoomWeight(room="lab", weight=2)])})
        store.surveys.add([(device, surveyed(1, device))])
    assert forget(store, "alpha") == 1
    assert store.tracks.table.claim(NOON + 99, 100)[:2] == (["alphabet"], [("alphabet", b"event")])
    assert {p.device for p in (*store.history.points(), *store.history.events())} == {"alphabet"}
    assert [*store.enrolment.names().values(), *store.priors.all()] == ["alphabet"] * 2
    nameless, _ = store.surveys.scans()
    assert "alpha" not in repr(nameless)
    assert (nameless.frame.t, nameless.frame.room) == (0, "lab")


def test_a_claim_says_whether_its_limit_left_any_behind(store):
    for number in range(40):
        move(store, f"d{number}", NOON)
    claims = [store.tracks.table.claim(NOON + 10, 1)]
    while claims[-1].more:
        claims.append(store.tracks.table.claim(NOON + 10, 1))
    assert len(claims) > 1
    assert len({device for claim in claims for device in claim.devices}) == 40


def test_of_two_who_enrol_one_address_at_once_only_one_succeeds(store, monkeypatch):
    names = store.enrolment.names

    def overtaken():
        found = names()
        monkeypatch.undo()
        store.enrolment.add([("first", "badge")])
        return found

    monkeypatch.setattr(store.enrolment, "names", overtaken)
    with pytest.raises(EnrolmentConflictError, match="both first and second"):
        store.enrolment.add([("second", "badge"), ("second", "other")])
    assert names() == {"badge": "first"}


def test_sites_are_apart(url, store):
    store.models.push(Blob("a"))
    move(store, "cart", NOON)
    with open_store(url, store.site_name + "2") as other:
        assert not [*other.models.all(), *other.tracks.all(), *other.history.points()]


def test_a_newer_format_is_refused(url, store):
    store.kv.write({("format", "version"): b"99"})
    with pytest.raises(NewerFormatError, match="newer radiofix"):
        open_store(url, store.site_name)


def test_the_largest_survey_scan_can_be_read_back(store):
    frame = surveyed(1).model_copy(update={"rssi": {f"{n:060}": -30.0 for n in range(2000)}})
    store.surveys.add([("cart", frame)])
    assert store.surveys.scans() == [("cart", frame)]
