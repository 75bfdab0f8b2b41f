"""`pytest --quick`: the tests that are not slow and need no server, process or browser.

A test is marked by its fixtures. One that starts a server or process itself is skipped at that
point, so only a slow computation needs a mark by hand.
"""

import socket
from multiprocessing.process import BaseProcess

import pytest

from tests.support.processes import Process

MARKS = {
    "server": {"broker", "browser", "embedded", "mosquitto", "postgres", "redis", "redis_cluster"},
    "process": {"sandbox", "start_radiofix", "tools"},
    "slow": {"shared"},
}
"""By mark, the fixtures that bring it, also through another fixture."""


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="leave out servers and slow tests")


def pytest_configure(config):
    config.addinivalue_line("markers", "server: it has a fixture that is a server or a browser")
    config.addinivalue_line("markers", "process: it has a fixture that runs programs")
    config.addinivalue_line("markers", "slow: it reads real data, or computes for seconds")
    if config.getoption("quick"):
        patches = pytest.MonkeyPatch()
        config.add_cleanup(patches.undo)
        patches.setattr(socket, "create_server", _skip)  # also how a server's port is chosen
        patches.setattr(Process, "__init__", _skip)
        patches.setattr(BaseProcess, "start", _skip)


def _skip(*_arguments, **_options):
    pytest.skip("it starts a server or a process")


@pytest.hookimpl(tryfirst=True)  # so that `-m` sees the marks
def pytest_collection_modifyitems(config, items):
    for item in items:
        for mark, fixtures in MARKS.items():
            if fixtures.intersection(item.fixturenames):
                item.add_marker(mark)
    if config.getoption("quick"):
        left_out = {item for item in items if any(map(item.get_closest_marker, MARKS))}
        config.hook.pytest_deselected(items=list(left_out))
        items[:] = [item for item in items if item not in left_out]
