"""Renaming through the API and the command."""

from radiofix_estimator.surveys import to_frames
from radiofix_estimator.training.fitting import fit
from radiofix_schemas.site import Site
from tests.support.hospital import area


def test_two_surveyed_rooms_are_not_merged(served, survey):
    served.store.site.put(Site(floors=[{"name": "1", "rooms": [area("Lab", 0, 0, 5, 5)]}]))
    served.store.surveys.add(to_frames(survey))
    before = served.store.surveys.scans()
    answer = served.api.post("site/rename", json={"floor": "1", "area": "Lab", "to": "kitchen"})
    assert "there is a room named 'kitchen' already" in answer.text
    assert served.store.surveys.scans() == before


def test_a_renamed_floor_keeps_its_place_among_the_others_and_starts_no_fit(served, survey):
    served.store.models.push(fit(survey, "knn:k=4"))
    served.api.post("site/rename", json={"floor": "1", "to": "Street"}).raise_for_status()
    assert [one["name"] for one in served.api.get("survey/outline").json()] == ["Street", "2"]
    assert not served.api.get("jobs").json()
