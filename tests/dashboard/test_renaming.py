"""A change of names or of order never merges, strands or moves a survey."""

from dataclasses import replace

import numpy as np

from radiofix_estimator.surveys import to_frames
from radiofix_estimator.training.fitting import fit
from radiofix_schemas.site import Site
from tests.support.hospital import area
from tests.support.waiting import wait_until


def test_two_surveyed_rooms_are_not_merged(served, survey):
    served.store.site.put(Site(floors=[{"name": "1", "rooms": [area("Lab", 0, 0, 5, 5)]}]))
    served.store.surveys.add(to_frames(survey))
    before = served.store.surveys.scans()
    answer = served.api.post("site/rename", json={"floor": "1", "area": "Lab", "to": "kitchen"})
    assert "the survey has a room named 'kitchen' already" in answer.text
    assert served.store.surveys.scans() == before


def test_a_survey_that_names_no_floor_stays_on_its_own(served, survey):
    def order(*names):
        return served.api.put("site", json={"floors": [{"name": name} for name in names]})

    lower = survey.take(survey.floor == "1")
    unnamed = replace(lower, floor=np.full(len(lower), "", object))
    served.store.models.push(fit(unnamed, "knn:k=4"))
    order("Ground", "Cellar").raise_for_status()
    assert "would move from floor Ground to Cellar" in order("Cellar", "Ground").text

    served.store.surveys.add(to_frames(unnamed))
    order("Cellar", "Ground").raise_for_status()
    wait_until(lambda: served.api.get("survey/outline").json()[0]["name"] == "Ground")
