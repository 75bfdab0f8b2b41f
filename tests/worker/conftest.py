import pytest

from radiofix_store import open_store
from tests.support.live import Client, RunningWorker, office_model
from tests.support.timeline import Timeline


@pytest.fixture
def store(stack):
    """The stack's store, with a model of the simulated office."""
    with open_store(stack.store) as opened:
        opened.models.push(office_model())
        yield opened


@pytest.fixture
def client(stack):
    with Client(stack.broker) as connected:
        yield connected


@pytest.fixture
def worker(stack, store):
    with RunningWorker(stack) as running:
        yield running


@pytest.fixture
def timeline(tmp_path):
    with open_store(f"sqlite:///{tmp_path / 'store.db'}") as opened:
        yield Timeline(opened)
