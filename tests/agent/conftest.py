import contextlib
import threading

import pytest

from radiofix_agent import radio
from radiofix_agent.commands.options import RadioOptions
from radiofix_agent.scanners import tools as tool_runner
from tests.support.mqtt import Probe


@pytest.fixture
def open_radio(tools, monkeypatch):
    """Opens radios in this process, which sees the stand-in tools and no real ones."""
    monkeypatch.setenv("PATH", str(tools.folder))
    monkeypatch.setattr(tool_runner, "SYSTEM_FOLDERS", ())
    monkeypatch.setattr(radio, "BUSY_WAITS", (0, 0, 0))
    with contextlib.ExitStack() as opened:
        yield lambda **options: opened.enter_context(
            RadioOptions(**options).open(0.01, threading.Event())
        )


@pytest.fixture
def listen():
    """Connects probes to a broker, until the test ends."""
    with contextlib.ExitStack() as opened:
        yield lambda *arguments: opened.enter_context(Probe(*arguments))
