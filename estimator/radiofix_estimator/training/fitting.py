"""From a survey to a model whose radius was checked on scans left out of the fit."""

import numpy as np
from threadpoolctl import threadpool_limits

from radiofix_estimator.core.folds import audible_folds
from radiofix_estimator.core.places import Places
from radiofix_estimator.core.posterior import Located, Posterior
from radiofix_estimator.core.scans import Scans
from radiofix_estimator.methods import method_class, parse_method
from radiofix_estimator.methods.base import Method, Settings, batched_posterior
from radiofix_estimator.model import Model
from radiofix_estimator.model.calibration import Radius
from radiofix_estimator.model.provenance import Provenance
from radiofix_estimator.model.summary import expected_accuracy
from radiofix_estimator.training.outliers import misplaced, with_rooms_filled
from radiofix_estimator.training.tracker import learn_from_walks
from radiofix_schemas.errors import RadiofixError
from radiofix_schemas.frames import Kind
from radiofix_schemas.progress import Progress

_ONE_POINT = 0.5  # metres; in a smaller survey no held-out scan can err, so none checks a radius


def fit(
    survey: Scans,
    method: str = "auto",
    *,
    kind: Kind = "scan",
    progress: Progress | None = None,
    seed: int = 0,
) -> Model:
    """Fit a method such as `auto`, `knn:k=6` or `module:Class` to a survey."""
    progress = progress or (lambda _stage, _share: None)
    name, given = parse_method(method)
    learner = method_class(name)
    provenance = Provenance.of(survey)
    stray = misplaced(survey)
    strays = np.unique(survey.xy[stray], axis=0).tolist()
    survey, dropped = _usable(with_rooms_filled(survey.take(~stray)), learner)
    with threadpool_limits(1):  # many small solves gain nothing, and sums would vary by machine
        settings = learner.tune(survey, given, seed, progress)
        tested, posterior = _hold_out(survey, learner, settings, seed, progress)
        progress("Fitting", 0.0)
        fitted = learner.fit(survey, settings, seed)
    progress("Fitting", 1.0)

    radius, expected, tracking = Radius(), None, {}
    if posterior is not None:
        error = np.linalg.norm(posterior.best.xy - tested.xy, axis=1)
        radius = Radius.calibrate(posterior.spread, error, tested.counts)
        everyone = np.ones(len(tested), np.bool_)
        held_out = Located(posterior, everyone, radius(posterior.spread, tested.counts), ~everyone)
        expected = expected_accuracy(tested, held_out)
        tracking = learn_from_walks(tested, held_out)

    places, _ = Places.of(survey).distinct()
    return Model(
        kind=kind,
        method=name,
        fitted=fitted,
        transmitters=survey.transmitters,
        floors=tuple(floor for floor in places.floors if floor),
        rooms=tuple(room for room in places.rooms if room[1]),
        summary={
            "survey": {"scans": len(survey), "places": len(places)},
            "settings": dict(settings),
            "dropped": dropped,
            "misplaced": strays,
            "expected": expected,
        },
        radius=radius,
        usual_heard=float(survey.counts.mean()),
        locates_silence=_has_silent_place(survey),
        tracking=tracking,
        provenance=provenance,
    )


def _usable(survey: Scans, learner: type[Method]) -> tuple[Scans, dict[str, str]]:
    """The scans that have a place, over the transmitters worth keeping, and why others are not."""
    survey = survey.take(survey.has_xy | (survey.room != ""))
    if not len(survey):
        raise RadiofixError("the survey has no scan with a place: give x and y, a room, or both")
    if not len(survey.levels):
        raise RadiofixError("the survey has no levels: nothing was heard in any of its scans")
    # One order for transmitters and readings, so that the model does not depend on the file's.
    survey = survey.select(sorted(survey.transmitters))
    heard = np.bincount(survey.columns, minlength=len(survey.transmitters))
    dropped = learner.screen(survey)
    dropped |= {survey.transmitters[column]: "never heard" for column in np.flatnonzero(heard == 0)}
    return survey.select(name for name in survey.transmitters if name not in dropped), dropped


def _has_silent_place(survey: Scans) -> bool:
    """Whether most scans heard nothing at some place. A scan that failed now and then is not it."""
    _, place = Places.of(survey).distinct()
    return bool((np.bincount(place, survey.counts == 0) > np.bincount(place) / 2).any())


def _hold_out(
    survey: Scans, learner: type[Method], settings: Settings, seed: int, progress: Progress
) -> tuple[Scans, Posterior | None]:
    """Survey scans, in their order, each located by a fit that never saw its place or walk."""
    splits = audible_folds(survey, seed)
    if not splits or np.ptp(survey.xy, axis=0).max() < _ONE_POINT:
        return survey.take(slice(0)), None
    parts = []
    for done, (learn, test) in enumerate(splits):
        progress("Checking on held-out scans", done / len(splits))
        parts.append(
            batched_posterior(learner.fit(survey.take(learn), settings, seed), survey.take(test))
        )
    tested = np.concatenate([test for _, test in splits])
    order = tested.argsort()
    return survey.take(tested[order]), Posterior.join(parts, Places.of(survey)).take(order)
