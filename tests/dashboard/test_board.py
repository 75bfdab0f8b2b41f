from radiofix_broker import Event, Forgotten, Location, State
from radiofix_broker.connection import Message
from radiofix_dashboard.live.board import Board
from radiofix_dashboard.live.statuses import Statuses
from radiofix_schemas.messages import Status


def location(device, rev, **fields):
    return Location(device=device, t=0, rev=rev, **{"x": rev, "y": 0} | fields)


def state(rev, presence, **fields):
    return State(device="a", rev=rev, presence=presence, t=0, seen=0, valid_until=75, **fields)


def only(board):
    (marker,) = board.since(0).markers
    return marker


def test_a_reader_that_fell_behind_gets_each_changed_device_once():
    board = Board()
    board.apply(location("still", 1), 0)
    cursor = board.since(0).cursor
    for rev in range(1_000):
        board.apply(location("moving", rev), 0)
    changes = board.since(cursor)
    assert [(marker.device, marker.x) for marker in changes.markers] == [("moving", 999)]
    assert not changes.whole
    assert board.since(changes.cursor).markers == []


def test_an_overtaken_state_adds_its_zones_and_moves_nothing():
    board = Board()
    board.apply(location("a", 5), 0)
    board.apply(state(4, "stale", x=1, y=1, zones=[{"floor": None, "name": "Lab"}]), 0)
    assert (only(board).x, only(board).presence, only(board).zones[0].name) == (5, "present", "Lab")


def test_an_old_position_is_never_shown_as_fresh():
    board = Board()
    board.apply(state(1, "present", x=1, y=1), 0)
    board.apply(location("a", 2, x=None, y=None), 50)
    board.apply(location("a", 3, late=True), 60)
    assert (only(board).x, only(board).seen) == (1, 0)
    board.age(74)
    assert only(board).presence == "present"
    board.age(76)
    assert only(board).presence == "stale"


def test_a_forgotten_device_leaves_every_reader_with_its_events():
    board = Board()
    for device in "ab":
        board.apply(location(device, 1), 0)
        for _ in range(2):
            board.apply(Event(id=device, device=device, rev=1, type="away", t=0, reason=""), 0)
    cursor = board.since(0).cursor
    board.apply(Forgotten(device="a"), 0)
    _, whole, markers, events = board.since(cursor)
    assert whole
    assert [each.device for each in (*markers, *events)] == ["b", "b"]


def test_a_part_is_judged_by_its_last_status():
    statuses = Statuses()
    for name, status in {
        "a": Status(online=True, t=990, interval=15),
        "b": Status(online=True, t=990, problem="the radio is off"),
        "c": Status(online=True, t=900, interval=15),
        "d": Status(online=False),
    }.items():
        payload = status.model_dump_json().encode()
        statuses.note(Message(f"radiofix/s/status/receiver/{name}", payload, retain=True))
    statuses.note(Message("radiofix/s/status/receiver/junk", b"{"))
    conditions = [part.condition for part in statuses.parts("status/receiver", 1_000)]
    assert conditions == ["working", "faulty", "silent", "offline"]
