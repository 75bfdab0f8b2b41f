from dataclasses import replace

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
def model(survey):
    return cached_fit(survey)


@pytest.fixture(scope="session")
def rooms_model(survey):
    return cached_fit(replace(survey, xy=survey.xy * np.nan))


@pytest.fixture
def at(radio):
    return lambda x, y, floor="1": radio.building.position(x, y, floor)


@pytest.fixture
def rng():
    return np.random.default_rng(1)
