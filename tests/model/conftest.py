import numpy as np
import pytest

from radiofix.simulation import office
from tests.support.fits import cached_fit


@pytest.fixture(scope="session")
def radio():
    return office()


@pytest.fixture(scope="session")
def survey(radio):
    return radio.survey(np.random.default_rng(0))


@pytest.fixture(scope="session")
def scans(radio):
    return radio.scans(radio.building.grid(1.7, 0.7), np.random.default_rng(1))


@pytest.fixture(scope="session")
def model(survey):
    return cached_fit(survey)
