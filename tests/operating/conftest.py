import numpy as np
import pytest

from radiofix.simulation import office
from radiofix_estimator.surveys.writing import survey_rows
from radiofix_schemas.spreadsheet import write_csv


@pytest.fixture(scope="session")
def radio():
    return office()


@pytest.fixture(scope="session")
def survey(radio):
    """A sparse survey of the simulated office, which is quick to fit."""
    return radio.survey(np.random.default_rng(0), spacing=4.0, repeats=2)


@pytest.fixture
def write_survey(tmp_path):
    def write(scans):
        with (tmp_path / "survey.csv").open("w", encoding="utf-8") as file:
            write_csv(file, survey_rows(scans, [""] * len(scans)))
        return tmp_path / "survey.csv"

    return write


@pytest.fixture
def start_up(tmp_path, start_radiofix):
    """Starts `radiofix up` on the test's data directory, and waits until it runs."""

    def start(*options):
        port = () if "--broker" in options else ("--mqtt-port", 0)
        up = start_radiofix(
            "up", "--data-dir", tmp_path / "data", "--http-port", 0, *port, *options
        )
        up.page, up.broker = up.wait_for(r"Dashboard +(\S+)\s+Broker +(\S+)").groups()
        return up

    return start
