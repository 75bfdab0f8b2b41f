import sys

import pytest

from tests.support.processes import Process

# `Event.wait` holds this lock for an instant on its way in and out, and a signal can land there.
SIGNAL_INSIDE_WAIT = """
import signal, sys
from radiofix_broker.commands import stop_on_signal

stop = stop_on_signal()
with stop._cond:
    signal.raise_signal(signal.Signals[sys.argv[1]])
print(stop.wait(5))
"""


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM"])
def test_a_signal_stops_a_command_at_any_instant(name):
    with Process(sys.executable, "-c", SIGNAL_INSIDE_WAIT, name) as process:
        assert process.wait(20) == 0
        assert process.stdout == "True\n"


SIGNAL_ON_ANOTHER_THREAD = """
import signal, threading
from radiofix_broker.commands import stop_on_signal

stop = stop_on_signal()
threading.Timer(0.2, signal.raise_signal, [signal.SIGTERM]).start()
print(stop.wait())
"""


def test_a_signal_that_does_not_wake_the_main_thread_still_stops_it():
    with Process(sys.executable, "-c", SIGNAL_ON_ANOTHER_THREAD) as process:
        assert process.wait(20) == 0
        assert process.stdout == "True\n"
