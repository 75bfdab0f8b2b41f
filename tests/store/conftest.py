import uuid

import pytest

from radiofix_store import open_store
from tests.support import servers


@pytest.fixture(scope="module", params=["sqlite", "redis", "cluster"])
def url(request, tmp_path_factory):
    """Each kind of store in turn."""
    if request.param == "sqlite":
        yield f"sqlite:///{tmp_path_factory.mktemp('store') / 'store.db'}"
    else:
        with servers.Redis() if request.param == "redis" else servers.RedisCluster() as server:
            yield server.url


@pytest.fixture
def store(url):
    """An empty site, with a name that would break a careless key."""
    with open_store(url, f"}}:'*{uuid.uuid4().hex}") as opened:
        yield opened


@pytest.fixture(params=["own", "postgres"])
def historic(request, url):
    """An empty site whose history is in its store, and then one whose history is in PostgreSQL."""
    with open_store(url, f"}}:'*%{uuid.uuid4().hex}") as opened:
        if request.param == "postgres":
            opened.site_settings.change({"history": request.getfixturevalue("postgres").url})
        yield opened
