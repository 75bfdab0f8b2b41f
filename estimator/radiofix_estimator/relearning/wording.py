"""An outcome, as lines for the person who asked for it."""

from collections import Counter
from collections.abc import Iterator, Sequence

from radiofix_estimator.relearning.relearn import Outcome
from radiofix_schemas.changes import Change, tally

_LISTED = 10  # changes of one sort, and areas


def describe(outcome: Outcome) -> Iterator[str]:
    """What was changed and why, what was not, and where to survey."""
    if outcome.update:
        if outcome.repaired:
            yield f"Repaired: {tally(outcome.repaired)}"
            yield from _listed(outcome.repaired)
        yield outcome.update.summary["update"]["basis"]
    elif not (outcome.unrepaired or outcome.caveat or outcome.misplaced):
        yield "Recent scans show no change."
    if outcome.unrepaired:
        yield f"Not repaired: {tally(outcome.unrepaired)}"
        yield from _listed(outcome.unrepaired)
    if outcome.caveat:
        yield outcome.caveat
    for name, near in outcome.misplaced.items():
        yield f"Check the position of {name}: its readings fit better {near}."
    if outcome.needs_survey:
        yield "A survey is needed in:"
        yield from (f"  {area}" for area in outcome.needs_survey[:_LISTED])
        if len(outcome.needs_survey) > _LISTED:
            yield f"  and {len(outcome.needs_survey) - _LISTED:,} more"


def _listed(changes: Sequence[Change]) -> Iterator[str]:
    for what, count in Counter(one.what for one in changes).items():
        yield from [f"  {one}" for one in changes if one.what == what][:_LISTED]
        if count > _LISTED:
            yield f"  and {count - _LISTED:,} more {what}"
