"""`auto` on simulated surveys that have rooms and no coordinates."""

from dataclasses import replace

import numpy as np
import pytest

from radiofix_estimator.constants import RoomParameters
from radiofix_estimator.core import Places, Scans
from radiofix_estimator.diagnostics.explain import explain
from radiofix_estimator.methods.auto.rooms import RoomModel, fingerprints
from radiofix_estimator.model import Model
from radiofix_estimator.training.fitting import fit
from radiofix_schemas.errors import RadiofixError
from radiofix_schemas.prior import Prior
from tests.support.house import ROOMS, hits

ONLINE = np.zeros(len(ROOMS), np.bool_)


def shifted(scans, decibels):
    return replace(scans, levels=scans.levels + decibels).keep(scans.levels + decibels >= -95)


def with_transmitter(scans, name, levels):
    matrix = np.column_stack([scans.dense(), np.broadcast_to(levels, len(scans))])
    return Scans.from_dense(matrix, [*scans.transmitters, name], room=scans.room)


def corridor(rooms, seed, each=6):
    """Rooms in a row, each with a transmitter that is heard three rooms away."""
    rng, room = np.random.default_rng(seed), np.arange(rooms).repeat(each)
    readings = [
        {f"t{n + step}": -55 - 12 * abs(step) + rng.normal(0, 3) for step in range(-3, 4)}
        for n in room
    ]
    return Scans.from_readings(readings, room=[f"room {n}" for n in room])


def test_it_beats_the_loudest_receiver_and_keeps_its_promise(model, scans):
    loudest = (np.array(ROOMS)[scans.dense().argmax(axis=1)] == scans.room).mean()
    assert hits(model, scans) > loudest
    assert model.summary["expected"]["room_hit"] == pytest.approx(hits(model, scans), abs=0.07)


@pytest.mark.parametrize("decibels", [-15, 10])
def test_a_device_may_read_low_and_lose_its_faint_readings_or_read_high(model, scans, decibels):
    assert hits(model, shifted(scans, decibels)) > hits(model, scans) - 0.04
    assert not model.locate(shifted(scans, decibels)).outside.any()


def test_two_receivers_and_many_scans_tell_three_rooms_apart():
    rng, room = np.random.default_rng(0), np.arange(3).repeat(4_500)
    levels = np.column_stack([-72 - 9 * room, -90 + 9 * room]) + rng.normal(0, 6, (len(room), 2))
    scans = Scans.from_dense(levels.round(), ["door", "stairs"], room=(room + 1).astype(str))
    model = fit(scans.take(slice(0, None, 2)), kind="heard")
    assert hits(model, scans.take(slice(1, None, 2))) > 0.78
    predicted = model.fitted.predict_rssi(Places.of(scans).distinct()[0]).rssi
    assert predicted[:, 0] == pytest.approx([-72, -81, -90], abs=1)


@pytest.mark.parametrize("on_in", [("lounge",), ("lounge", "nook")])
@pytest.mark.parametrize("rssi", [-38, -55])
def test_a_hotspot_that_was_on_in_some_rooms_drags_no_scan_there(model, survey, scans, on_in, rssi):
    on = rssi + np.random.default_rng(0).normal(0, 2, len(survey))
    spoilt = fit(
        with_transmitter(survey, "phone", np.where(np.isin(survey.room, on_in), on, np.nan))
    )
    assert list(spoilt.summary["dropped"]) == ["phone"]
    assert hits(spoilt, with_transmitter(scans, "phone", rssi)) == hits(model, scans)


def test_a_receiver_that_alone_hears_a_far_room_is_no_hotspot(survey):
    readings = [survey.readings(row) for row in range(len(survey))] + [{"garage": -45}] * 30
    model = fit(Scans.from_readings(readings, room=[*survey.room, *["garage"] * 30]))
    assert model.summary["dropped"] == {}


def test_the_silence_of_an_offline_receiver_is_no_evidence(model, survey, scans):
    others = [name for name in ROOMS if name != "study"]
    deaf = scans.select(others).take(scans.room == "study")
    assert hits(model, deaf, offline={"study"}) > hits(model, deaf) + 0.1
    assert hits(model, deaf, offline={"study"}) > hits(fit(survey.select(others)), deaf) - 0.1
    heard = [model.locate(scans, offline).posterior.weight for offline in ((), {"study"})]
    assert heard[0] == pytest.approx(heard[1], abs=0.01)


def test_an_empty_scan_is_placed_in_the_room_where_nothing_was_heard(model, survey):
    assert not model.locate(Scans.from_readings([{}])).fixed[0]
    located = fit(survey.keep(survey.room[survey.rows] != "nook")).locate(Scans.from_readings([{}]))
    assert (located.fixed[0], located.posterior.best.room_names[0]) == (True, "nook")


def test_a_prior_reaches_a_room_that_the_scan_alone_would_not_consider():
    survey = corridor(40, seed=0)
    model, others = fit(survey), [f"room {n}" for n in range(39)]
    prior = Prior.model_validate({"rooms": [{"room": name, "weight": 0} for name in others]})
    best = model.locate(survey.take([0, 0]), priors=[None, prior]).posterior.best
    assert best.room_names.tolist() == ["room 0", "room 39"]


def test_many_rooms_get_fewer_fingerprints_each_and_are_still_told_apart(monkeypatch):
    monkeypatch.setattr(fingerprints, "_MAX_ENTRIES", 100_000)
    model = fit(corridor(200, seed=0))
    assert model.fitted.database.fingerprints.rssi.size <= 100_000
    assert hits(model, corridor(200, seed=1)) > 0.98


def test_too_many_rooms_are_refused():
    with pytest.raises(RadiofixError, match="4,001 rooms, over the limit of 4,000"):
        fit(Scans.from_readings([{"a": -60}] * 4_001, room=map(str, range(4_001))))


def test_one_scan_of_one_room_is_a_model():
    survey = Scans.from_readings([{"a": -60}], room=["hall"])
    assert hits(fit(survey), survey) == 1


def test_a_scan_gets_the_same_answer_in_any_batch(model, scans):
    together = model.locate(shifted(scans, -15)).posterior.weight[7]
    alone = model.locate(shifted(scans, -15).take([7])).posterior.weight[0]
    assert alone == pytest.approx(together, abs=1e-5)


def test_a_fit_is_repeatable_and_survives_its_file(model, survey, scans):
    assert fit(survey.select(ROOMS[::-1]), kind="heard").id == model.id
    opened = Model.from_bytes(model.to_bytes())
    assert (opened.locate(scans).posterior.weight == model.locate(scans).posterior.weight).all()


def test_settings_are_checked_and_kept_and_the_temperature_flattens(model, survey, scans):
    warm = fit(survey, "auto:cell=4,temperature=3")
    assert (warm.method, warm.summary["settings"]) == ("auto", {"cell": 4, "temperature": 3})
    top = [each.locate(scans).posterior.weight.max(axis=1) for each in (warm, model)]
    assert (top[0] < top[1]).all()
    with pytest.raises(RadiofixError, match="warmth"):
        fit(survey, "auto:warmth=3")


def test_the_transmitters_terms_add_up_to_the_log_posterior(model, scans):
    weak = shifted(scans, -15).take(slice(0, None, 50)).select(model.transmitters)
    posterior = model.locate(weak).posterior
    for row in range(len(weak)):
        terms, _ = model.fitted.log_likelihood_terms(weak.take([row]), posterior.places[row])
        total, log_weight = terms.sum(axis=1), np.log(posterior.weight[row])
        assert total - total.max() == pytest.approx(log_weight - log_weight.max(), abs=1e-3)


def test_an_explanation_credits_the_near_receiver_and_expects_the_devices_offset(model):
    scan = dict(zip(ROOMS, (-78, -91, -97, -91, -94, -99), strict=True))
    (evidence,) = explain(model, Scans.from_readings([scan]))
    assert evidence[0].transmitter == "pantry"
    assert np.mean([each.rssi - each.expected for each in evidence]) == pytest.approx(0, abs=2)


def test_the_shortlist_holds_the_room_that_full_scoring_would_choose(survey, scans):
    def best(candidates):
        rooms = RoomModel.fit(survey, RoomParameters(candidates=candidates))
        places, scores = rooms.score(shifted(scans, -15), ONLINE)
        return places.room[np.arange(len(scans)), scores.argmax(axis=1)]

    assert (best(3) == best(6)).mean() > 0.95
