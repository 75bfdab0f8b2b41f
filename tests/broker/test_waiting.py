"""Commands that run for long wait for their broker, say so, and can be stopped meanwhile."""

import signal

import pytest

from tests.support.servers import Embedded


@pytest.fixture
def arguments(tmp_path):
    (tmp_path / "scans.csv").write_text("a,b\n-50,-60\n")
    return {
        "up": ("up", "--data-dir", tmp_path, "--http-port", 0),
        "watch": ("watch",),
        "bridge": ("bridge",),
        "replay": ("agent", "--replay", tmp_path / "scans.csv"),
    }


@pytest.mark.parametrize(
    ("command", "working"),
    [
        ("up", "is running"),
        ("watch", "connected to"),
        ("bridge", "connected to"),
        ("replay", "Published 1 of 1"),
    ],
)
def test_it_goes_on_once_the_broker_is_up(start_radiofix, arguments, command, working):
    broker = Embedded()
    process = start_radiofix(*arguments[command], "--broker", broker.url)
    process.wait_for("cannot reach the broker.*; (waiting|trying again)")
    with broker:
        process.wait_for(working)
        assert (process.wait() if command == "replay" else process.stop()) == 0


@pytest.mark.parametrize(
    ("command", "number"),
    [
        ("up", signal.SIGINT),
        ("up", signal.SIGTERM),
        ("watch", signal.SIGINT),
        ("replay", signal.SIGTERM),
    ],
)
def test_a_signal_ends_the_wait(start_radiofix, arguments, command, number):
    process = start_radiofix(*arguments[command], "--broker", Embedded().url)
    process.wait_for("cannot reach the broker")
    assert process.stop(number) == 0
    assert "Traceback" not in process.stderr
