from dataclasses import replace

import pytest

from radiofix_estimator.model import Model
from radiofix_estimator.relearning.replacing import with_replacements
from radiofix_schemas.errors import RadiofixError
from radiofix_site.devices.forget import forget
from radiofix_site.modelling.fitting import refit
from radiofix_site.modelling.models import ActiveModels
from radiofix_site.modelling.relearning import relearn_site
from radiofix_site.modelling.replacing import replace_transmitters
from radiofix_site.modelling.surveys import import_survey
from radiofix_site.modelling.transmitters import transmitter_report
from radiofix_store import open_store
from radiofix_store.backup.file import write_backup
from radiofix_store.backup.restore import restore_backup
from radiofix_store.tables.relearning import GROUPS, SLOTS, Sampled
from tests.support.changing import (
    IDS,
    error,
    louder,
    moved,
    new_ids,
    renamed,
    sample_into,
    surveyed,
    together,
    told,
    walks,
)
from tests.support.stored import move

pytestmark = pytest.mark.slow

NAMES = new_ids(IDS[:4])
A, B, C = IDS[:3]


@pytest.fixture(scope="module")
def changed():
    return renamed(walks(), NAMES)


def active(store):
    return ActiveModels(store).get("scan")


def report(store):
    return transmitter_report(store, store.models.find(store.models.active()))


def test_an_update_goes_live_with_its_reasons_and_uses_up_the_sample(store, changed):
    sample_into(store, changed)
    update = relearn_site(store, "scan").update
    facts = store.models.find(update.id)
    assert (facts.active, facts.automatic) == (True, True)
    assert {one.former: one.transmitter for one in facts.reasons()} == NAMES
    assert report(store).repaired == facts.reasons()
    assert (report(store).found.sampled, store.relearning["scan"].recent.count()) == (600, 0)


def test_after_a_rollback_it_is_not_made_again_until_asked(store, model, changed, tmp_path):
    sample_into(store, changed)
    relearn_site(store, "scan")
    store.models.rollback()
    write_backup(store, tmp_path / "backup")
    with open_store(f"sqlite:///{tmp_path / 'restored.db'}") as restored:
        restore_backup(restored, tmp_path / "backup")
        assert restored.models.refused("scan") == set(NAMES.values())

    sample_into(store, renamed(walks(seed=3), NAMES))
    assert relearn_site(store, "scan").update is None
    assert store.models.active() == model.id
    assert "rolled back" in report(store).found.caveat
    assert len(report(store).found.unrepaired) == len(NAMES)
    assert relearn_site(store, "scan", asked=True).update.id == store.models.active()


def test_a_rollback_does_not_stop_the_repair_of_others(store, model):
    first, both = NAMES, NAMES | new_ids([IDS[7], IDS[12]])
    sample_into(store, renamed(walks(), first))
    relearn_site(store, "scan")
    store.models.activate(model.id)  # which undoes it too
    sample_into(store, renamed(walks(seed=3), both))
    outcome = relearn_site(store, "scan")
    assert {one.former for one in outcome.repaired} == {IDS[7], IDS[12]}
    assert told(outcome.unrepaired) == [(name, "replaced") for name in first.values()]


def test_activating_an_undone_update_accepts_it(store):
    update = replace_transmitters(store, [(A, "new")])
    store.models.rollback()
    assert store.models.refused("scan") == {"new"}
    store.models.activate(update.id)
    assert store.models.refused("scan") == set()


def test_with_the_setting_report_it_waits_to_be_asked(store, model, changed):
    store.site_settings.change({"relearn": "Report"})
    sample_into(store, changed)
    relearn_site(store, "scan")
    assert (store.models.active(), len(report(store).found.unrepaired)) == (model.id, len(NAMES))
    assert relearn_site(store, "scan", asked=True).update.id == store.models.active()
    with pytest.raises(RadiofixError, match="relearn: give on, report or off"):
        store.site_settings.change({"relearn": "sometimes"})


def test_an_update_never_replaces_a_model_that_came_meanwhile(store, model):
    theirs = replace_transmitters(store, [(A, "theirs")])
    assert not store.models.push_update(with_replacements(model, [(A, "ours")]), model.id)
    assert [facts.id for facts in store.models.all()] == [model.id, theirs.id]


def test_only_the_last_automatic_updates_are_kept_and_rollbacks_reach_the_survey(store, model):
    current = model
    for name in IDS[:8]:
        current, of = with_replacements(current, [(name, f"new {name}")]), current.id
        assert store.models.push_update(current, of, automatic=True)
    assert (len(store.models.all()), store.kv.count("model_files")) == (6, 6)
    for _ in range(5):
        store.models.rollback()
    assert store.models.active() == model.id
    assert store.models.refused("scan") == {f"new {name}" for name in IDS[:8]}


def test_one_device_has_a_bounded_part_of_the_sample_and_forget_empties_it(store):
    recent = store.relearning["scan"].recent
    salt = recent.salt()
    recent.add([Sampled("flood", str(n), {A: -50.0}) for n in range(5_000)], salt)
    assert (recent.count(), len({group for group, _ in recent.all()})) == (SLOTS, 1)
    recent.add([Sampled(f"d{n}", str(n), {A: -50.0}) for n in range(50_000)], salt)
    assert recent.count() == GROUPS * SLOTS
    move(store, "flood", 1.0)
    forget(store, "flood")
    recent.add([Sampled("flood", "on its way", {A: -50.0})], salt)
    assert recent.count() == 0


def test_a_refit_keeps_the_repairs_and_reads_later_survey_scans_by_them(store, model):
    def today(scans):
        return louder(renamed(scans, {A: "new", B: C, C: B}), IDS[9], 9)

    import_survey(store, surveyed()[1], "scan")
    sample_into(store, today(walks()))
    repairs = relearn_site(store, "scan").update.summary["repairs"]
    assert len(repairs) == 4
    later = walks(seed=2, devices=3)
    for seed in (4, 5):
        import_survey(store, today(walks(seed=seed, devices=2, each=60)), "scan")
        fitted = refit(store)
        assert fitted.active, fitted.comparison
        assert (fitted.model.surveyed, fitted.model.summary["repairs"]) == (tuple(IDS), repairs)
        assert error(active(store), today(later)) < 1.03 * error(model, later)


def test_a_refit_maps_one_that_has_moved_from_the_later_scans_alone(store):
    radio = moved(IDS[5], 3, 8)
    import_survey(store, surveyed()[1], "scan")
    sample_into(store, walks(radio))
    update = relearn_site(store, "scan").update
    import_survey(store, walks(radio, seed=4), "scan")
    refitted = refit(store, force=True).model
    assert refitted.surveyed[refitted.transmitters.index(IDS[5])] == f"{IDS[5]} (moved)"
    later = walks(radio, seed=2)
    assert error(refitted, later) < error(update, later)


def test_each_refit_reads_a_survey_scan_by_the_repairs_of_its_own_day(store):
    import_survey(store, surveyed()[1], "scan")
    replace_transmitters(store, [(A, "new")])
    import_survey(store, renamed(walks(seed=4), {A: "new"}), "scan")
    first = refit(store, force=True).model
    swap = {B: IDS[8], IDS[8]: B}
    replace_transmitters(store, [*swap.items()])
    second = refit(store, force=True).model
    assert second.provenance.digests.tolist() == first.provenance.digests.tolist()
    later = renamed(walks(seed=2, devices=2), {A: "new"})
    assert error(second, renamed(later, swap)) == pytest.approx(error(first, later))


def test_a_refit_tells_one_that_moved_from_the_newcomer_in_its_place(store):
    import_survey(store, surveyed()[1], "scan")
    replace_transmitters(store, [(A, "new")])
    both = together(renamed(walks(seed=4), {A: "new"}), walks(moved(A, 28, 8), seed=5))
    import_survey(store, both, "scan")
    model = refit(store, force=True).model
    maps = dict(zip(model.transmitters, model.surveyed, strict=True))
    assert (maps["new"], maps[A]) == (A, f"{A} (moved)")


def test_scans_that_an_earlier_release_sampled_are_removed(store):
    store.kv.write({("sample_scan", "17"): b"\x80"})
    recent = store.relearning["scan"].recent
    recent.salt()
    assert recent.count() == 0


def test_a_wholly_new_survey_needs_no_repairs(store):
    replace_transmitters(store, [(A, "new")])
    import_survey(store, renamed(walks(), {A: "new"}), "scan")
    assert "repairs" not in refit(store, force=True).model.summary


@pytest.mark.parametrize(
    ("pairs", "first_three"),
    [
        ([(A, "x")], ("x", B, C)),
        ([(A, "x"), (A, "x")], ("x", B, C)),
        ([(A, B), (B, A)], (B, A, C)),
        ([(A, B), (B, "y")], (B, "y", C)),
        ([(A, "x"), ("x", "y")], ("y", B, C)),
    ],
)
def test_declared_replacements(model, pairs, first_three):
    update = Model.from_bytes(with_replacements(model, pairs).to_bytes())
    assert update.transmitters == (*first_three, *IDS[3:])


@pytest.mark.parametrize(
    ("pairs", "message"),
    [
        ([("x", A)], 'no such transmitter "x"'),
        ([(A, A)], "cannot replace itself"),
        ([(A, B)], "has a map of its own"),
        ([(A, "x"), (A, "y")], "replaced twice"),
        ([(A, "x"), (B, "x")], "to replace 2 ids"),
    ],
)
def test_a_list_with_a_wrong_pair_changes_nothing(store, model, pairs, message):
    with pytest.raises(RadiofixError, match=message):
        replace_transmitters(store, [(C, "fine"), *pairs])
    assert store.models.active() == model.id


def test_a_declaration_corrects_an_earlier_one_and_can_be_repeated(model):
    wrong = with_replacements(model, [(A, "x"), (B, "y")])
    assert with_replacements(wrong, [(A, "x")]) is None
    assert with_replacements(wrong, [(A, "y"), (B, "x")]).transmitters[:2] == ("y", "x")
    moved_on = with_replacements(wrong, [(C, "x")])
    assert moved_on.transmitters[:3] == ("", "y", "x")
    shifted = replace(wrong, repairs=replace(wrong.repairs, gain={"x": 8.0}, vanished=("y",)))
    fresh = with_replacements(shifted, [("x", "p"), ("y", "q")]).repairs
    assert (fresh.gain, fresh.vanished) == ({}, ())
