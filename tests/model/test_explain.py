"""A fix is explained by the likelihood that produced it."""

from dataclasses import replace

import numpy as np
import pytest

from radiofix_estimator.core import Scans
from radiofix_estimator.core.posterior import PosteriorParameters
from radiofix_estimator.diagnostics.explain import explain
from radiofix_estimator.training.fitting import fit
from radiofix_schemas.errors import RadiofixError


@pytest.fixture(scope="module", params=["auto", "propagation", "propagation with an offset"])
def mapped(request, survey):
    """A model whose posterior is its likelihood alone, over places that are all kept."""
    if request.param == "auto":
        model = fit(survey, "auto:temperature=1,likeness=0,point=mode")
        database = model.fitted.database
        database = replace(database, log_prior=np.where(database.log_prior < -100, -1e4, 0))
        return replace(model, fitted=replace(model.fitted, database=database))
    model = fit(survey, "propagation:law=log,noise=8,point=mode")
    method = model.fitted
    cells = method.cells[:: len(method.cells) // PosteriorParameters.max_places + 1]
    offset_sigma = 10.0 if "offset" in request.param else 0.0
    return replace(model, fitted=replace(method, cells=cells, offset_sigma=offset_sigma))


@pytest.fixture(scope="module")
def shifted(scans, model):
    """Scans of a device that reads 9 dB high, each without some of its readings."""
    some = scans.take(slice(0, None, 40)).select(model.transmitters)
    return replace(some, levels=some.levels + 9).keep(np.arange(len(some.levels)) % 4 > 0)


def test_the_transmitters_terms_add_up_to_the_log_posterior(mapped, shifted):
    posterior = mapped.locate(shifted).posterior
    for row in range(len(shifted)):
        terms, _ = mapped.fitted.log_likelihood_terms(shifted.take([row]), posterior.places[row])
        total, log_weight = terms.sum(axis=1), np.log(posterior.weight[row])
        assert total - total.max() == pytest.approx(log_weight - log_weight.max(), abs=1e-3)


def test_a_score_is_the_log_ratio_of_a_term_at_the_fix_to_its_mean(mapped, shifted):
    posterior = mapped.locate(shifted).posterior
    for row, evidence in enumerate(explain(mapped, shifted)):
        scan, fix = shifted.take([row]), posterior.weight[row].argmax()
        terms, _ = mapped.fitted.log_likelihood_terms(scan, posterior.places[row])
        ratios = terms[fix] - np.log(np.exp(terms).mean(axis=0))
        assert {each.transmitter for each in evidence} >= set(scan.readings(0))
        for each in evidence:
            column = mapped.transmitters.index(each.transmitter)
            assert each.score == pytest.approx(ratios[column], abs=0.006)


def test_the_expected_rssi_includes_the_devices_offset(model, shifted):
    heard = [one for each in explain(model, shifted) for one in each if one.rssi is not None]
    assert abs(np.mean([one.rssi - one.expected for one in heard])) < 3


def test_a_method_with_no_radio_map_cannot_explain(survey, scans):
    with pytest.raises(RadiofixError, match="knn keeps no radio map"):
        explain(fit(survey, "knn:k=3"), Scans.from_readings([scans.readings(0)]))
