import pytest

from tests.support.servers import home_assistants_mosquitto


@pytest.fixture
def mosquitto():
    with home_assistants_mosquitto() as server:
        yield server
