"""A site whose receivers range to tags: from positions or a stored survey, in a simulated hall."""

import json
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from radiofix_estimator.tracking.locator import Locator
from radiofix_schemas.site import Floor, Site, Transmitter
from radiofix_site.devices.enrolment import enrol
from radiofix_site.devices.forget import erase
from radiofix_site.modelling.fitting import adopt_survey, refit
from radiofix_site.modelling.models import ActiveModels
from radiofix_site.modelling.receiver_rooms import follow_receiver_rooms
from radiofix_site.modelling.relearning import relearn_site
from radiofix_site.modelling.replacing import replace_transmitters
from radiofix_site.modelling.surveys import import_survey
from radiofix_site.plans.description import save_site
from radiofix_site.plans.renaming import rename_floor
from radiofix_store import open_store
from radiofix_store.tables.receiver_rooms import ReceiverRoom
from radiofix_worker.device.steps import Step
from radiofix_worker.pipeline.sampling import Sampler
from radiofix_worker.pipeline.snapshot import SiteSnapshot
from tests.support.ranges import Hall, judged


@pytest.fixture
def hall():
    return Hall(bias=(0.5, -0.8, 0.3, 1.0, -0.4, 0.2))


@pytest.fixture
def store(tmp_path):
    with open_store(f"sqlite:///{tmp_path}/store.db") as opened:
        yield opened


def active(store):
    return ActiveModels(store).get("heard")


def sample(store, scans):
    sampler, snapshot = Sampler(store), SiteSnapshot(locators={"heard": Locator(active(store))})
    for row, (x, y) in enumerate(scans.xy):
        sampler.store(snapshot)
        step = Step("heard", {}, 1.7e9 + row, 1.0, 0.0, range=scans.ranges.readings(row))
        location = json.dumps({"floor": "1", "room": None, "x": x, "y": y}).encode()
        sampler.offer([SimpleNamespace(device=f"tag{row % 5}", answers=[(step, location)])])


def test_biases_are_learnt_while_it_runs_and_a_rollback_holds(store, hall):
    anchors = [Transmitter(id=name, x=x, y=y) for name, (x, y, _) in hall.positions.items()]
    save_site(store, Site(floors=[Floor(name="1", transmitters=anchors)]), {})
    enrol(store, [("tag", "02:00:00:00:00:01")])
    store.receiver_rooms.note({name: ReceiverRoom(name, "name") for name in hall.positions})
    follow_receiver_rooms(store, None)
    first, scans = active(store), hall.anywhere()
    sample(store, hall.anywhere(250))
    assert relearn_site(store, "heard").update
    rename_floor(store, "1", "Ground")
    follow_receiver_rooms(store, active(store))
    assert judged(active(store), scans)[0] < 0.12
    assert judged(first, scans)[0] > 0.25
    assert {*active(store).locate(scans).posterior.best.floor_names} == {"Ground"}

    store.models.rollback("heard")
    sample(store, hall.anywhere(250))
    assert not relearn_site(store, "heard").update
    assert active(store).id == first.id
    assert relearn_site(store, "heard", asked=True).update


def test_a_stored_survey_of_ranges_is_refitted_after_a_replacement(store, hall):
    survey = hall.survey(4.0)
    assert adopt_survey(store, survey, "heard").active
    assert adopt_survey(store, survey, "heard") is None
    sample(store, hall.anywhere(5))
    assert not store.relearning["heard"].recent.count()  # a surveyed anchor needs no sample

    replace_transmitters(store, [("a10", "new")])
    scans = hall.anywhere(20)
    ranges = replace(scans.ranges, transmitters=("new", *scans.ranges.transmitters[1:]))
    import_survey(store, replace(scans, ranges=ranges), "heard")
    fitted = refit(store, force=True)
    assert fitted.comparison.after["mean"] < 0.3
    assert active(store).anchors == ranges.transmitters


def test_a_forgotten_surveyor_is_recognised_by_ranges(store, hall):
    survey = hall.scans(hall.survey().xy[:30], device=["Ada"] * 30, time=np.arange(30.0) + 1e9)
    import_survey(store, survey, "heard")
    erase(store, "Ada")
    assert not import_survey(store, survey, "heard")
