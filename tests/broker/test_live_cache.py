from radiofix_broker import Event, Forgotten, Location, State
from radiofix_broker.client.live_cache import LiveCache


def location(device, rev, **fields):
    return Location(device=device, t=0, rev=rev, **{"x": rev, "y": 0} | fields)


def state(rev, presence, **fields):
    return State(device="a", rev=rev, presence=presence, t=0, seen=0, valid_until=75, **fields)


def only(cache):
    (marker,) = cache.since(0).markers
    return marker


def test_a_reader_that_fell_behind_gets_each_changed_device_once():
    cache = LiveCache()
    cache.apply(location("still", 1), 0)
    cursor = cache.since(0).cursor
    for rev in range(1_000):
        cache.apply(location("moving", rev), 0)
    changes = cache.since(cursor)
    assert [(marker.device, marker.x) for marker in changes.markers] == [("moving", 999)]
    assert not changes.whole
    assert cache.since(changes.cursor).markers == []


def test_an_overtaken_state_adds_its_zones_and_moves_nothing():
    cache = LiveCache()
    cache.apply(location("a", 5), 0)
    cache.apply(state(4, "stale", x=1, y=1, zones=[{"floor": None, "name": "Lab"}]), 0)
    assert (only(cache).x, only(cache).presence, only(cache).zones[0].name) == (5, "present", "Lab")


def test_a_battery_comes_with_a_state_and_outlasts_locations():
    cache = LiveCache()
    cache.apply(location("a", 5), 0)
    cache.apply(state(4, "present", battery=0, voltage=2.4), 0)
    cache.apply(location("a", 6), 0)
    assert (only(cache).battery, only(cache).voltage) == (0, 2.4)
    cache.apply(state(7, "present"), 0)
    assert not {"battery", "voltage"} & only(cache).model_dump().keys()


def test_an_old_position_is_never_shown_as_fresh():
    cache = LiveCache()
    cache.apply(state(1, "present", x=1, y=1), 0)
    cache.apply(location("a", 2, x=None, y=None), 50)
    cache.apply(location("a", 3, late=True), 60)
    assert (only(cache).x, only(cache).seen) == (1, 0)
    cache.age(74)
    assert only(cache).presence == "present"
    cache.age(76)
    assert only(cache).presence == "stale"


def test_a_forgotten_device_leaves_every_reader_with_its_events():
    cache = LiveCache()
    for device in "ab":
        cache.apply(location(device, 1), 0)
        for _ in range(2):
            cache.apply(Event(id=device, device=device, rev=1, type="away", t=0, reason=""), 0)
    cursor = cache.since(0).cursor
    cache.apply(Forgotten(device="a"), 0)
    _, whole, markers, events = cache.since(cursor)
    assert whole
    assert [each.device for each in (*markers, *events)] == ["b", "b"]
