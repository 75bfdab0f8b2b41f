"""The table of trackers, and how `--tracker` names one."""

import re

from radiofix_estimator.tracking.parameters import Parameters
from radiofix_estimator.tracking.trackers.average import MovingAverage
from radiofix_estimator.tracking.trackers.base import Tracker
from radiofix_estimator.tracking.trackers.imm import ImmTracker
from radiofix_estimator.tracking.trackers.mean import RunningMean
from radiofix_schemas.errors import RadiofixError

TRACKERS = {kind.name: kind for kind in (ImmTracker, RunningMean, MovingAverage)}


def make_tracker(text: str, params: Parameters | None = None) -> Tracker:
    """The tracker that text such as `bayes` or `average:window=10` names."""
    name, _, listed = re.sub(r"\s", "", text.lower()).partition(":")
    if name not in TRACKERS:
        raise RadiofixError(f"{text!r} names no tracker. Use one of {', '.join(TRACKERS)}")
    kind, settings = TRACKERS[name], {}
    for item in filter(None, listed.split(",")):
        key, _, value = item.partition("=")
        if key not in kind.settings or not re.fullmatch(r"-?[0-9]{1,9}", value):
            takes = ", ".join(f"{key}=NUMBER" for key in kind.settings) or "no settings"
            raise RadiofixError(f"tracker {text!r}: {name} takes {takes}, not {item!r}")
        settings[key] = int(value)
    return kind(params or Parameters(), **settings)
