"""Repairs that turn out to be wrong are undone, also those that a release has stored."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import radiofix
from radiofix_estimator.model import Model
from radiofix_estimator.relearning.assignment import Assignment
from radiofix_estimator.relearning.changes import repairs_of, with_reasons
from radiofix_estimator.relearning.refitting import Refit
from radiofix_estimator.relearning.relearn import relearn
from radiofix_estimator.relearning.replacing import with_replacements
from radiofix_estimator.training.fitting import fit
from radiofix_schemas.changes import Change
from radiofix_site.modelling.fitting import refit
from radiofix_site.modelling.relearning import relearn_site
from radiofix_site.modelling.surveys import import_survey
from radiofix_store import open_store
from tests.support.changing import (
    IDS,
    OFFICE,
    by,
    error,
    new_ids,
    one_floor,
    renamed,
    sample_into,
    surveyed,
    together,
    told,
    walks,
)

pytestmark = pytest.mark.slow

RELEASED = Path(__file__).parents[1] / "formats/released/52bc400/models"
FLOORS_SWAPPED = dict(zip(IDS, IDS[9:] + IDS[:9], strict=True))


def misrepaired(model, names):
    """As if each of these ids had been found to have another's map."""
    before = Assignment.of(model, names)
    maps = np.array([model.transmitters.index(names.get(one, one)) for one in before.ids])
    changes = [Change(name, "moved", "it seemed", other) for name, other in names.items()]
    return with_reasons(replace(before, maps=maps).applied(), changes, "It seemed so.")


@pytest.fixture(scope="module")
def both_floors():
    return walks(devices=12, each=50)


@pytest.fixture
def mistaken_site(store_url):
    """One floor is surveyed, and its model was repaired to suit the other."""
    model, survey = one_floor()
    with open_store(store_url) as store:
        import_survey(store, survey, "scan")
        store.models.push(model)
        store.models.push_update(misrepaired(model, FLOORS_SWAPPED), model.id, automatic=True)
        yield store


def test_the_false_repairs_of_a_released_model_are_undone(both_floors):
    stored = Model.load(RELEASED / "auto-one-floor.model")
    assert len(repairs_of(stored)) == 9
    update = Model.from_bytes(relearn(stored, both_floors).update.to_bytes())
    assert (repairs_of(update), update.repairs.gain) == ([], {})
    assert relearn(update, walks(seed=3, devices=12, each=50)).update is None


def test_its_true_repairs_stand():
    stored = Model.load(RELEASED / "auto-repaired.model")
    names = {IDS[1]: "new", IDS[4]: IDS[7], IDS[7]: IDS[4], IDS[2]: "declared"}
    outcome = relearn(stored, renamed(walks(seed=3), names))
    assert "undone" not in {one.what for one in outcome.repaired}


def test_a_site_undoes_them_by_itself_unless_someone_has_gone_back_to_them(
    mistaken_site, both_floors
):
    store, wrong = mistaken_site, mistaken_site.models.active()
    sample_into(store, both_floors)
    outcome = relearn_site(store, "scan")
    assert told(outcome.repaired) == [(name, "undone") for name in IDS]
    assert (outcome.update.transmitters, store.models.active()) == (tuple(IDS), outcome.update.id)
    store.models.rollback()
    sample_into(store, both_floors)
    assert relearn_site(store, "scan").update is None
    assert store.models.active() == wrong


def test_a_swap_that_was_put_back_is_undone_and_a_replacement_beside_it_stays(model):
    names = new_ids(IDS[3:4])
    repaired = relearn(model, renamed(walks(), names | {IDS[1]: IDS[5], IDS[5]: IDS[1]})).update
    outcome = relearn(repaired, renamed(walks(seed=3), names))
    assert told(outcome.repaired) == [(IDS[1], "undone"), (IDS[5], "undone")]
    assert told(repairs_of(outcome.update)) == [(names[IDS[3]], "replaced")]


def test_one_device_cannot_undo_a_repair_and_nothing_undoes_a_declared_one(model):
    swap = {IDS[1]: IDS[5], IDS[5]: IDS[1]}
    liar, honest = by("liar", walks(seed=7, devices=1, each=600)), renamed(walks(devices=1), swap)
    assert relearn(misrepaired(model, swap), together(liar, honest)).update is None
    outcome = relearn(with_replacements(model, [*swap.items()]), walks())
    assert "undone" not in {one.what for one in outcome.repaired}


def test_a_model_with_no_survey_gets_its_given_positions_back(tmp_path):
    rows = [("id", "x", "y", "floor"), *OFFICE.transmitters]
    (tmp_path / "at.csv").write_text("".join(",".join(map(str, row)) + "\n" for row in rows))
    swapped = misrepaired(radiofix.fit(tmp_path / "at.csv"), {IDS[0]: IDS[1], IDS[1]: IDS[0]})
    assert relearn(swapped, walks()).update.transmitters == tuple(IDS)


def test_a_survey_of_the_other_floor_overrules_them_and_the_refit_is_as_a_fresh_fit(
    mistaken_site, both_floors
):
    fresh, survey = surveyed()
    import_survey(mistaken_site, survey.take(survey.floor == "2"), "scan")
    fitted = refit(mistaken_site)
    assert fitted.active
    assert "overrule" in fitted.notes[0]
    assert (fitted.model.transmitters, repairs_of(fitted.model)) == (tuple(IDS), [])
    assert error(fitted.model, both_floors) == pytest.approx(error(fresh, both_floors), rel=0.02)


def test_so_does_another_survey_of_the_same_floor(mistaken_site):
    again = OFFICE.survey(np.random.default_rng(9), repeats=1)
    import_survey(mistaken_site, again.take(again.floor == "1"), "scan")
    assert refit(mistaken_site).model.transmitters == tuple(IDS)


def test_a_true_repair_outlives_the_survey_of_another_floor(store_url):
    (model, survey), names = one_floor(), {IDS[1]: IDS[5], IDS[5]: IDS[1], IDS[3]: "new"}
    here, upstairs = walks(devices=12), surveyed()[1].take(surveyed()[1].floor == "2")
    with open_store(store_url) as store:
        import_survey(store, survey, "scan")
        store.models.push(relearn(model, renamed(here.take(here.floor == "1"), names)).update)
        import_survey(store, renamed(upstairs, names), "scan")
        assert refit(store).model.transmitters == tuple(names.get(one, one) for one in IDS)


def test_damage_that_a_refit_has_kept_is_undone_and_the_next_refit_is_clean(
    mistaken_site, both_floors
):
    store, (fresh, survey) = mistaken_site, surveyed()
    import_survey(store, survey.take(survey.floor == "2"), "scan")
    kept = Refit(misrepaired(one_floor()[0], FLOORS_SWAPPED), survey)
    store.models.push(kept.repaired(fit(kept.survey)))
    sample_into(store, both_floors)
    assert "surveys refit" in relearn_site(store, "scan").update.summary["update"]["basis"]
    clean = refit(store, force=True).model
    assert error(clean, both_floors) == pytest.approx(error(fresh, both_floors), rel=0.02)
