import numpy as np
import pytest

from radiofix_estimator.core.places import Places
from radiofix_estimator.core.posterior import Posterior, PosteriorParameters
from radiofix_schemas.prior import PlaceWeight, Prior, RoomWeight

NOWHERE = np.nan


def posterior_of(xs, weights, floors=None, rooms=None, **options):
    floor, room = (np.array(list(names or [""] * len(xs)), object) for names in (floors, rooms))
    places = Places.named(np.column_stack([xs, np.multiply(xs, 0.0)]), floor, room)
    return Posterior.of(places, np.log([weights]), **options)


def test_the_mean_and_its_spread_as_worked_on_paper():
    posterior = posterior_of([0, 4], [3, 1])
    assert posterior.best.xy.tolist() == [[pytest.approx(1), 0]]
    assert posterior.spread == pytest.approx([3**0.5])  # ¾ × 1² + ¼ × 3²


def test_the_point_is_on_the_likeliest_floor_though_the_likeliest_place_is_not():
    posterior = posterior_of([0, 2, 50], [3, 3, 4], floors="112")
    assert posterior.best.floor_names.tolist() == ["1"]
    assert posterior.best.xy[0, 0] == pytest.approx(1)
    assert posterior.floor_chances()[0] == pytest.approx([0.6, 0.4])


def test_the_median_ignores_a_place_far_off():
    assert posterior_of([0, 2, 4e6], [9, 9, 1], point="median").best.xy[0, 0] == pytest.approx(
        1, abs=0.5
    )


def test_a_room_with_no_coordinates_gets_no_point():
    posterior = posterior_of([3, NOWHERE], [1, 2], rooms="ab")
    assert posterior.best.room_names.tolist() == ["b"]
    assert np.isnan(posterior.best.xy).all()
    assert posterior_of([3, NOWHERE], [2, 1], rooms="ab").best.xy.tolist() == [[3, 0]]


def test_priors_multiply():
    prior = Prior(
        rooms=[RoomWeight(room="b", weight=2), RoomWeight(room="a", floor="9", weight=0)],
        places=[PlaceWeight(x=10, y=0, radius=1, weight=3)],
    )
    posterior = posterior_of([0, 5, 10], [1, 1, 1], rooms="abb", priors=[prior])
    assert posterior.weight[0] == pytest.approx(np.array([1, 2, 6]) / 9)
    assert posterior.room_chances()[0] == pytest.approx([1 / 9, 8 / 9])


def test_a_prior_that_rules_out_everywhere_changes_nothing():
    prior = Prior(rooms=[RoomWeight(room="a", weight=0)])
    assert posterior_of([0, 4], [3, 1], rooms="aa", priors=[prior]).weight[0] == pytest.approx(
        [0.75, 0.25]
    )


def test_many_places_are_thinned_and_keep_their_shape():
    xs = np.linspace(-20, 20, 2000)
    posterior = posterior_of(xs, np.exp(-0.5 * ((xs - 3) / 2) ** 2))
    kept, weight = posterior.places.xy[0, :, 0], posterior.weight[0]
    assert len(weight) == PosteriorParameters.max_places == 64
    assert weight @ kept == pytest.approx(3, abs=0.05)
    assert np.sqrt(weight @ (kept - 3) ** 2) == pytest.approx(2, abs=0.05)
