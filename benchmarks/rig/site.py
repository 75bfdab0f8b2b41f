"""A site of the shared data, uji1 unless another is named, and workers for it as processes."""

import urllib.request
from functools import cache
from pathlib import Path

import psutil
from prometheus_client.parser import text_string_to_metric_families

from radiofix_estimator.core.scans import Scans
from radiofix_estimator.model import Model
from radiofix_estimator.surveys import read_survey
from radiofix_estimator.training.fitting import fit
from tests.support.fixtures import SHARED
from tests.support.processes import SCRIPTS, Process
from tests.support.servers import free_port

DATA, USUAL = SHARED / "data", "uji1"
SURVEY = DATA / USUAL / "survey.csv.gz"


@cache
def survey(name: str = USUAL) -> Scans:
    """A data set's training scans."""
    return read_survey(DATA / name / SURVEY.name)


def model(path: Path | None, name: str = USUAL) -> Model:
    """The default model of the survey, from a file if one is given."""
    return Model.load(path) if path else fit(survey(name))


@cache
def scans(name: str = USUAL) -> list[dict[str, float]]:
    """Real scans that the model has not seen, with no two in a row alike."""
    test = read_survey(DATA / name / "test.csv.gz")
    rows = [{k: int(v) for k, v in test.readings(row).items()} for row in range(len(test))]
    return [row for row, before in zip(rows, [rows[-1], *rows], strict=False) if row != before]


class Measured(Process):
    """A process whose own CPU time and memory can be read."""

    def cpu_seconds(self) -> float:
        """User and system time so far."""
        return sum(psutil.Process(self.pid).cpu_times()[:2])

    def megabytes(self) -> float:
        """Resident memory."""
        return psutil.Process(self.pid).memory_info().rss / 2**20


class WorkerProcess(Measured):
    """`radiofix worker`, once it is ready."""

    def __init__(
        self, broker: str, store: str, *options: object, env: dict[str, object] | None = None
    ) -> None:
        self._port = free_port()
        where = "--broker", broker, "--store", store, "--metrics-port", self._port
        super().__init__(SCRIPTS / "radiofix", "worker", *where, *options, env=env)
        self.wait_for("ready")

    def metric(self, name: str, **labels: str) -> float:
        """The sum of a metric's series that have these labels."""
        with urllib.request.urlopen(f"http://127.0.0.1:{self._port}/metrics") as reply:
            families = text_string_to_metric_families(reply.read().decode())
        return sum(
            sample.value
            for family in families
            for sample in family.samples
            if sample.name == f"radiofix_{name}" and labels.items() <= sample.labels.items()
        )
