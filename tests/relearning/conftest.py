import pytest

from radiofix_store import open_store
from tests.support.changing import surveyed


@pytest.fixture(scope="session")
def model():
    return surveyed()[0]


@pytest.fixture
def store_url(tmp_path):
    return f"sqlite:///{tmp_path / 'store.db'}"


@pytest.fixture
def store(store_url, model):
    """A site with the office's model."""
    with open_store(store_url) as store:
        store.models.push(model)
        yield store
