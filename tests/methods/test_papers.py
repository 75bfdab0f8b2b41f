"""Small cases worked out on paper, and agreement with scikit-learn."""

from math import exp, log10

import numpy as np
import pytest
from sklearn.neighbors import KNeighborsRegressor
from sklearn.svm import SVR

from radiofix.simulation import office
from radiofix_estimator.core.places import Places
from radiofix_estimator.core.scans import Scans
from radiofix_estimator.methods import method_class, parse_method
from radiofix_estimator.methods.base import batched_posterior
from radiofix_estimator.methods.fingerprints import Fingerprints
from radiofix_estimator.methods.propagation import Propagation
from radiofix_estimator.methods.propagation.path_loss import PathLoss
from radiofix_schemas.prior import PlaceWeight, Prior


def along_x(*scans):
    """A survey from pairs of x and readings."""
    return Scans.from_readings([levels for _, levels in scans], xy=[(x, 0) for x, _ in scans])


def learn(method, survey):
    name, settings = parse_method(method)
    return method_class(name).fit(survey, settings, 0)


def posterior(method, survey, scan, **options):
    scans = Scans.from_readings([scan]).select(survey.transmitters)
    return batched_posterior(learn(method, survey), scans, **options)


def x_of(method, survey, scan, **options):
    return posterior(method, survey, scan, **options).best.xy[0, 0]


def normalised(*weights):
    return pytest.approx(np.array(weights) / sum(weights))


@pytest.fixture(scope="module")
def ground_floor():
    """A survey and test scans, with jitter so that no two distances tie."""
    radio, rng = office(), np.random.default_rng(0)
    places = [at for at in radio.building.grid(2.0, 1.0) if at.floor == "1"]
    survey, test = radio.scans(places, rng, repeats=2), radio.scans(places, rng)
    survey.levels[:] += rng.uniform(-0.5, 0.5, len(survey.levels))
    return survey, test


def test_nearest_counts_silence_as_a_low_rssi():
    survey = along_x((0, {"a": -50, "b": -70}), (10, {"a": -54}))
    assert x_of("nearest", survey, {"a": -50}) == 0  # silence is -71: 1² against 4²
    assert x_of("nearest:unheard=-100", survey, {"a": -50}) == 10  # 30² against 4²
    assert x_of("nearest:unheard=-100", survey, {"a": -50}, offline={"b"}) == 0


def test_nearest_can_average_each_place_first():
    survey = along_x((0, {"a": -40}), (10, {"a": -53}), (0, {"a": -60}))
    assert x_of("nearest", survey, {"a": -50}) == 10
    assert x_of("nearest:average=yes", survey, {"a": -50}) == 0


def test_knn_weights_by_inverse_distance():
    survey = along_x((0, {"a": -50, "b": -50}), (9, {"a": -59, "b": -62}), (99, {"a": -90}))
    # The distances are 5 and 10, so x = (0/5 + 9/10) / (1/5 + 1/10).
    assert x_of("knn:k=2", survey, {"a": -53, "b": -54}) == pytest.approx(3)


def test_knn_gives_all_the_weight_to_exact_matches():
    survey = along_x((0, {"a": -50.1}), (4, {"a": -50.1}), (99, {"a": -51}))
    assert x_of("knn:k=6", survey, {"a": -50.1}) == pytest.approx(2)


@pytest.mark.parametrize("k", [1, 6, 100])
def test_knn_agrees_with_scikit_learn(ground_floor, k):
    survey, test = ground_floor
    theirs = KNeighborsRegressor(k, weights="distance").fit(survey.dense(-100), survey.xy)
    ours = batched_posterior(learn(f"knn:k={k},unheard=-100", survey), test)
    np.testing.assert_allclose(ours.best.xy, theirs.predict(test.dense(-100)))


def test_kernel_gives_the_mean_or_the_mode_and_takes_a_prior():
    survey, scan = along_x((0, {"a": -50}), (10, {"a": -56})), {"a": -52}
    near, far = exp(-(2**2) / 8), exp(-(4**2) / 8)
    assert posterior("kernel:sigma=2", survey, scan).weight[0] == normalised(near, far)
    assert x_of("kernel:sigma=2", survey, scan) == pytest.approx(10 * far / (near + far))
    assert x_of("kernel:sigma=2,point=mode", survey, scan) == 0
    priors = [Prior(places=[PlaceWeight(x=10, y=0, radius=1, weight=5)])]
    assert posterior("kernel:sigma=2", survey, scan, priors=priors).weight[0] == normalised(
        near, 5 * far
    )
    assert x_of("kernel:sigma=2,point=mode", survey, scan, priors=priors) == 10


def test_grouped_kernel_multiplies_mixtures_where_the_plain_one_adds_products():
    survey = along_x((0, {"a": -50, "b": -58}), (0, {"a": -52}), (10, {"a": -54, "b": -56}))
    method, scan = "kernel:sigma=2,unheard=-60", {"a": -50}
    k2, k4 = exp(-(2**2) / 8), exp(-(4**2) / 8)
    assert posterior(method, survey, scan).weight[0] == normalised(1 * k2 + k2 * 1, k4 * k4)
    grouped, mixture = f"{method},grouped=yes", (1 + k2) / 2
    assert posterior(grouped, survey, scan).weight[0] == normalised(mixture * mixture, k4 * k4)
    assert posterior(grouped, survey, scan, offline={"b"}).weight[0] == normalised(mixture, k4)


def test_kernel_tends_to_nearest_as_sigma_shrinks(ground_floor):
    survey, test = ground_floor
    nearest = batched_posterior(learn("nearest", survey), test).best.xy
    gaps = [
        np.abs(
            batched_posterior(learn(f"kernel:sigma={sigma}", survey), test).best.xy - nearest
        ).mean()
        for sigma in (8, 2, 0.5, 1e-6)
    ]
    assert gaps == sorted(gaps, reverse=True)
    assert gaps[0] > 0.3
    assert gaps[-1] < 1e-9


# Two bins that meet at -60. Counts of (low, high, unheard):
# at x = 0, a is (1, 2, 0) and b is (1, 0, 2); at x = 10, a is (1, 0, 0) and b is (0, 1, 0).
BINNED = along_x(
    (0, {"a": -40}), (0, {"a": -50}), (0, {"a": -70, "b": -80}), (10, {"a": -65, "b": -45})
)


@pytest.mark.parametrize(
    ("smoothing", "scan", "expected"),
    [
        ("place", {"a": -55}, (7 / 12 * 7 / 12, 1 / 6 * 1 / 6)),  # (count + 1/3) / (n + 1)
        ("place", {"a": -10}, (7 / 12 * 7 / 12, 1 / 6 * 1 / 6)),
        ("place", {"a": -99, "b": -50}, (4 / 12 * 1 / 12, 4 / 6 * 4 / 6)),
        ("survey", {"a": -55}, (9 / 15 * 9 / 15, 1 / 15 * 1 / 15)),  # (share + 1/12) / (5/4)
        ("none", {"a": -55}, (2 / 3 * 2 / 3, 0)),
        ("none", {"a": -55, "b": -50}, (2 / 3, 1)),  # each place has one impossible reading
    ],
)
def test_histogram_multiplies_the_probabilities_of_bins(smoothing, scan, expected):
    method = f"histogram:bins=2,smoothing={smoothing}"
    assert posterior(method, BINNED, scan).weight[0] == normalised(*expected)


def test_histogram_leaves_out_an_offline_transmitter():
    assert posterior("histogram:bins=2", BINNED, {"a": -55}, offline={"b"}).weight[0] == normalised(
        7 / 12, 1 / 6
    )


def test_svr_agrees_with_scikit_learn(ground_floor):
    survey, test = ground_floor
    fill, centre, scale = survey.levels.min() - 1, survey.xy.mean(0), survey.xy.std(0).mean()
    levels = survey.dense(fill)
    machine = SVR(gamma=0.5 / levels.var(axis=0).sum(), C=2, epsilon=0.1)
    theirs = [
        machine.fit(levels, target).predict(test.dense(fill))
        for target in ((survey.xy - centre) / scale).T
    ]
    ours = batched_posterior(learn("svr:gamma=0.5,c=2,epsilon=0.1", survey), test)
    np.testing.assert_allclose(ours.best.xy, centre + scale * np.transpose(theirs), atol=0.03)


def test_mlp_learns_a_line():
    survey = along_x(*((x, {"a": -40 - 2 * x, "b": -80 + x}) for x in range(21)))
    assert x_of("mlp:hidden=4,penalty=0", survey, {"a": -55, "b": -72.5}) == pytest.approx(
        7.5, 0.02
    )


def test_propagation_weighs_by_gaussian_residuals():
    law = PathLoss("linear", np.zeros((1, 2)), slope=np.array([2.0]), power=np.array([[-40.0]]))
    cells = Places.of(along_x((0, {}), (1.5, {})))  # 2 and 2.5 m away, given the height of 2 m
    method = Propagation(law, cells, sensitivity=-90, noise=1, point="mean")
    found = batched_posterior(
        method, Scans.from_readings([{"a": -43}])
    )  # -44 and -45 dBm are expected
    assert found.weight[0] == normalised(exp(-(1**2) / 2), exp(-(2**2) / 2))
    assert method.predict_rssi(cells).rssi[:, 0] == pytest.approx([-44, -45])


def test_propagation_counts_silence_against_cells_within_earshot():
    law = PathLoss("linear", np.zeros((1, 2)), slope=np.array([20.0]), power=np.array([[-40.0]]))
    method = Propagation(law, Places.of(along_x((0, {}), (1.5, {}))), -90, noise=1, point="mean")
    # -80 dBm is audible and -90 is so half the time; 15% of audible readings are missed.
    found = batched_posterior(method, Scans.from_readings([{}]).select(["a"]))
    assert found.weight[0] == normalised(1 - 0.85, 1 - 0.85 / 2)


@pytest.mark.parametrize(
    ("law", "slope", "scaled"), [("log", 2.2, lambda d: 10 * log10(d)), ("linear", 1.5, float)]
)
def test_propagation_recovers_a_transmitter_and_its_law(law, slope, scaled):
    xy = np.mgrid[0:21, 0:15].reshape(2, -1).T
    levels = [[-35 - slope * scaled(np.linalg.norm([x - 13, y - 4, 2]))] for x, y in xy]
    found = PathLoss.fit(Fingerprints.of(Scans.from_dense(levels, ["a"], xy=xy)), law, -100)
    assert found.xy[0] == pytest.approx([13, 4], abs=0.6)
    assert found.slope[0] == pytest.approx(slope, abs=0.1)
    assert found.power[0, 0] == pytest.approx(-35, abs=1)


def test_propagation_finds_transmitters_through_walls_and_floors():
    radio = office()
    surveys = (radio.survey(np.random.default_rng(seed)) for seed in range(3))
    laws = [learn("propagation", survey).path_loss for survey in surveys]
    truth = np.array([(each.x, each.y) for each in radio.transmitters])
    assert np.mean([np.linalg.norm(law.xy - truth, axis=1) for law in laws]) < 2
    for law in laws:
        assert [str(floor + 1) for floor in law.power.argmax(axis=0)] == [
            each.floor for each in radio.transmitters
        ]
