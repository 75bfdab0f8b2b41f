"""Repairing or calibrating a site's active model from the scans that its workers have sampled."""

from dataclasses import replace

from radiofix_estimator.core import Scans
from radiofix_estimator.core.layout import Layout
from radiofix_estimator.model import Model
from radiofix_estimator.relearning.calibrating import calibrate
from radiofix_estimator.relearning.prediction import NoMapError
from radiofix_estimator.relearning.relearn import ONE_DEVICE, Outcome, relearn
from radiofix_estimator.training.drawn import site_layout
from radiofix_schemas.changes import CALIBRATION, in_order
from radiofix_schemas.errors import RadiofixError
from radiofix_schemas.frames import Kind
from radiofix_site.modelling.models import ActiveModels
from radiofix_site.modelling.positions import follows_site, own_survey
from radiofix_store import Store
from radiofix_store.tables.relearning import SLOTS, Findings

# The sample starts afresh once it has this many scans for each transmitter, within these limits.
_SCANS_PER_TRANSMITTER, _ENOUGH_SCANS = 2, (300, 1_200)
_RUNS_APART = 86_400.0  # seconds
_ONLY_REPORTING = "The setting relearn is report, so this is repaired only by `radiofix relearn`."


def relearn_site(store: Store, kind: Kind, *, asked: bool = False) -> Outcome:
    """Make an update active if one is found, and note what is left.

    If a person has `asked`, that is so whatever the setting, and whatever was rolled back.
    """
    if not (model := ActiveModels(store).get(kind)):
        raise RadiofixError(f"site {store.site_name} has no active model of the kind {kind}")
    if asked:
        store.models.lift_refusals(kind)
    kept = store.relearning[kind]
    salt, sample = kept.recent.salt(), kept.recent.with_ranges()
    groups, readings, ranges = zip(*sample, strict=True) if sample else ((), (), ())
    recent = Scans.from_readings(readings, device=groups).with_ranges(ranges)
    survey, refused = own_survey(store, model), store.models.refused(kind)
    if survey is None and follows_site(model):  # its stops have been removed
        survey = Scans.from_readings([])
    layout, runs = _drawing(store, model), _runs(store, kind)
    try:
        outcome = relearn(model, recent, survey, layout=layout, runs=runs, refused=refused)
    except NoMapError as error:
        outcome = Outcome(caveat=f"{error}.")
    if outcome.update and not asked and store.site_settings.get().relearn is not True:
        found = in_order([*outcome.repaired, *outcome.unrepaired])
        unmade = replace(outcome, update=None, repaired=[], held_back=True)
        outcome = replace(unmade, unrepaired=found, caveat=_ONLY_REPORTING)
    if kept.recent.salt() != salt or (
        outcome.update and not store.models.push_update(outcome.update, model.id, automatic=True)
    ):
        return Outcome(caveat="The model or the sample changed meanwhile, so nothing was done.")
    kept.note(
        Findings(
            model=(outcome.update or model).id,
            sampled=len(sample),
            unrepaired=outcome.unrepaired,
            needs_survey=outcome.needs_survey,
            caveat=outcome.caveat,
            misplaced=dict(outcome.misplaced),
        )
    )
    least, most = _ENOUGH_SCANS
    enough = min(max(_SCANS_PER_TRANSMITTER * len(model.transmitters), least), most)
    # A full sample is cleared, since scans from before a change would hide it, unless a repair
    # that waits for approval needs it. Clearing also renews the salt by which devices are hashed
    # into groups, which separates two devices that collided and so looked like one.
    enough = SLOTS // 2 if outcome.caveat == ONE_DEVICE else enough
    if outcome.update or (len(sample) >= enough and not outcome.held_back):
        kept.recent.clear()
    return outcome


def calibrated(store: Store, model: Model, survey: Scans) -> Model:
    """A new model of positions, with what the stored runs teach it if the site relearns."""
    if store.site_settings.get().relearn is not True:
        return model
    if CALIBRATION in store.models.refused(model.kind):
        return model
    return (
        calibrate(model, _runs(store, model.kind), survey, _drawing(store, model)).update or model
    )


def _runs(store: Store, kind: Kind) -> Scans:
    """The stored runs, set a day apart so that no two are joined into one track."""
    rows = [
        (rssi, group, number * _RUNS_APART + seconds)
        for number, (group, run) in enumerate(store.relearning[kind].runs.all())
        for seconds, rssi in run
    ]
    readings, groups, times = zip(*rows, strict=True) if rows else ((), (), ())
    return Scans.from_readings(readings, device=groups, time=times)


def _drawing(store: Store, model: Model) -> Layout:
    return site_layout(store.site.get(), model.surveyed)
