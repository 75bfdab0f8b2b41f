import pytest

from tests.support.fits import cached_fit
from tests.support.house import house


@pytest.fixture(scope="session")
def survey():
    return house(seed=0)


@pytest.fixture(scope="session")
def scans():
    return house(seed=1)


@pytest.fixture(scope="session")
def model(survey):
    return cached_fit(survey, kind="heard")
