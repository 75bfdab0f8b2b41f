"""The one rule for whether a receiver is up."""

import pytest

from radiofix_broker.client.statuses import Statuses
from radiofix_broker.mqtt import Message
from radiofix_schemas.liveness import condition
from radiofix_schemas.messages import Status

NOW = 1_000


def noted(status, *, retain, name="hall"):
    statuses, payload = Statuses(), status.model_dump_json().encode()
    assert statuses.note(Message(f"radiofix/s/status/receiver/{name}", payload, retain=retain), NOW)
    return statuses.of("status/receiver")


@pytest.mark.parametrize(
    ("status", "retain", "expected"),
    [
        (Status(online=True, t=990, interval=15), True, "working"),
        (Status(online=True), True, "working"),  # it has a last will, and no heartbeat
        (Status(online=True, t=990, problem="the radio is off"), True, "faulty"),
        (Status(online=True, t=900, interval=15), True, "silent"),  # its bridge died
        (Status(online=True, t=900, interval=15), False, "working"),  # its clock is behind
        (Status(online=False), True, "offline"),
    ],
)
def test_a_receiver_is_judged_by_its_last_status(status, retain, expected):
    assert condition(noted(status, retain=retain)["hall"], NOW) == expected


def test_a_clock_that_is_ahead_does_not_keep_a_dead_receiver_up():
    heartbeat = noted(Status(online=True, t=9_000, interval=15), retain=True)["hall"]
    assert condition(heartbeat, NOW + 46) == "silent"


def test_a_recent_report_outweighs_only_an_older_status():
    will = noted(Status(online=False), retain=False)["hall"]
    assert condition(will, NOW + 2, reported=NOW + 1) == "working"
    assert condition(will, NOW + 2, reported=NOW - 1) == "offline"
    assert [condition(None, NOW, NOW - age) for age in (14, 16)] == ["working", "silent"]


def test_a_receiver_is_found_under_its_name_in_a_model_and_junk_is_refused():
    assert list(noted(Status(online=True), retain=False, name="0200AA0000FF")) == [
        "02:00:aa:00:00:ff"
    ]
    statuses = Statuses()
    assert not statuses.note(Message("radiofix/s/status/receiver/junk", b"{"), NOW)
    assert not statuses.of("status/receiver")
