"""Cancelling a job."""

import threading

import numpy as np
import pytest

from radiofix_estimator.surveys import to_frames
from radiofix_schemas.errors import RadiofixError
from radiofix_schemas.progress import SAVING
from radiofix_site.jobs import Jobs
from radiofix_site.modelling.fitting import refit
from radiofix_store import open_store
from tests.support.live import OFFICE, office_model
from tests.support.waiting import wait_until


class Held:
    """A job that is held in the middle of its work, and then ends as `ending` does."""

    def __init__(self, stage, ending):
        self.jobs, self._go = Jobs(), threading.Event()

        def work(progress):
            progress(stage, 0.5)
            self._go.wait()
            return ending(progress)

        self.job = self.jobs.start("fit", "a fit", work)
        wait_until(lambda: self.job.stage == stage)

    def finish(self):
        self._go.set()
        wait_until(lambda: self.job.state != "running")
        return self.job.state, self.job.result, self.job.error


def fail(_progress):
    raise RadiofixError("no survey")


@pytest.mark.parametrize("ending", [lambda progress: progress(SAVING, 1), lambda _: "model", fail])
def test_a_cancelled_job_holds_its_place_until_it_stops_and_never_ends_otherwise(ending):
    held = Held("Fitting", ending)
    assert held.jobs.cancel(held.job)
    assert (held.job.state, held.job.stage) == ("running", "Stopping")
    with pytest.raises(RadiofixError, match="already under way"):
        held.jobs.start("fit", "a fit", fail)
    assert held.finish() == ("cancelled", None, None)
    assert held.jobs.start("fit", "a fit", fail).id != held.job.id


def test_a_job_that_is_saving_or_done_cannot_be_cancelled():
    held = Held(SAVING, lambda _: "model")
    assert not held.jobs.cancel(held.job)
    assert held.finish() == ("done", "model", None)
    assert not held.jobs.cancel(held.job)
    assert held.job.state == "done"


@pytest.mark.parametrize(
    "stage", ["Checking on held-out scans", "Fitting", "Comparing on held-out scans", SAVING]
)
def test_a_fit_that_is_cancelled_at_any_stage_goes_no_further_and_stores_nothing(tmp_path, stage):
    jobs, reached = Jobs(), []

    def work(progress):
        def cancelling(now, done):
            reached.append(now)
            if now == stage:
                jobs.cancel_all()
            progress(now, done)

        return refit(store, method="knn:k=4", force=True, progress=cancelling)

    with open_store(f"sqlite:///{tmp_path / 'store.db'}") as store:
        store.surveys.add(to_frames(OFFICE.survey(np.random.default_rng(0), repeats=1)))
        store.models.push(office_model())
        before = store.models.all(), store.models.active("scan")
        job = jobs.start("fit", "a fit", work)
        wait_until(lambda: job.state != "running")
        assert job.state == "cancelled"
        assert reached.index(stage) == len(reached) - 1
        assert (store.models.all(), store.models.active("scan")) == before
