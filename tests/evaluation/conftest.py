import numpy as np
import pytest

import radiofix
from radiofix.simulation import office


@pytest.fixture(scope="session")
def survey():
    return office(seed=0).survey(np.random.default_rng(1), spacing=3.0, repeats=2)


@pytest.fixture(scope="session")
def later():
    return office(seed=0).survey(np.random.default_rng(2), spacing=4.0, repeats=4)


@pytest.fixture(scope="session")
def table(survey):
    """The survey as pandas reads it from a file: its floors are integers."""
    return radiofix.to_dataframe(survey).astype({"floor": int})


@pytest.fixture(scope="session")
def later_table(later):
    table = radiofix.to_dataframe(later).astype({"floor": int}).iloc[::4]
    return table.set_axis([f"scan {row}" for row in table.index])
