"""Fixtures for every test. Each test gets servers of its own."""

import contextlib
import os
from pathlib import Path
from typing import NamedTuple

import pytest

from tests.support import processes, servers
from tests.support.postgres import Postgres
from tests.support.radios import Tools

SHARED = Path(__file__).resolve().parents[3] / "shared"


class Stack(NamedTuple):
    """The URLs of a broker and a store."""

    broker: str
    store: str


@pytest.hookimpl(wrapper=True)
def pytest_runtest_setup():
    """Skip a test whose server is missing, except in CI, where it fails."""
    try:
        return (yield)
    except servers.UnavailableError as error:
        if os.environ.get("CI"):
            raise
        pytest.skip(str(error))


pytest_runtest_call = pytest_runtest_setup


@pytest.fixture(scope="session", autouse=True)
def _state_folder(tmp_path_factory):
    """Keeps the backlogs that agents and bridges save out of the developer's home."""
    os.environ["XDG_STATE_HOME"] = str(tmp_path_factory.mktemp("state"))


@pytest.fixture(scope="session")
def shared():
    """The folder of real surveys and captures beside the checkout."""
    if not SHARED.is_dir():
        pytest.skip("the real data in ../shared is not here")
    return SHARED


@pytest.fixture
def mosquitto():
    with servers.Mosquitto() as server:
        yield server


@pytest.fixture
def embedded():
    with servers.Embedded() as server:
        yield server


@pytest.fixture(params=["embedded", "mosquitto"])
def broker(request):
    """Each kind of broker in turn."""
    return request.getfixturevalue(request.param)


@pytest.fixture
def redis():
    with servers.Redis() as server:
        yield server


@pytest.fixture
def redis_cluster():
    with servers.RedisCluster() as cluster:
        yield cluster


@pytest.fixture(scope="session")
def postgres():
    """One server for many tests, each of which takes a `new_database()`."""
    with Postgres() as server:
        yield server


@pytest.fixture
def stack(broker, request, tmp_path):
    """The embedded broker with SQLite, and then Mosquitto with Redis."""
    if isinstance(broker, servers.Embedded):
        return Stack(broker.url, f"sqlite:///{tmp_path / 'store.db'}")
    return Stack(broker.url, request.getfixturevalue("redis").url)


@pytest.fixture
def tools(tmp_path):
    """Stand-in tools. Pass `tools.env` to a command, which then also spools in a fresh folder."""
    made = Tools(tmp_path / "bin")
    made.env["XDG_STATE_HOME"] = tmp_path / "state"
    return made


@pytest.fixture
def start_radiofix():
    """Starts `radiofix` commands in the background, and stops them after the test."""
    with contextlib.ExitStack() as started:
        yield lambda *arguments, **options: started.enter_context(
            processes.start_radiofix(*arguments, **options)
        )
