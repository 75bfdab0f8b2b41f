import numpy as np
import pytest

from radiofix.simulation import office


@pytest.fixture(scope="session")
def survey():
    return office(seed=0).survey(np.random.default_rng(1), spacing=3.0, repeats=2)


@pytest.fixture(scope="session")
def later():
    return office(seed=0).survey(np.random.default_rng(2), spacing=4.0, repeats=4)
