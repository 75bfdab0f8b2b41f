"""Maps for transmitters that the survey lacks, learnt at the fixes that its own maps give."""

from dataclasses import replace

import numpy as np

from radiofix_estimator.constants import Relearning
from radiofix_estimator.core import Bools, Scans
from radiofix_estimator.core.sparse import to_matrix
from radiofix_estimator.methods.auto.hotspots import hotspots
from radiofix_estimator.model import Model
from radiofix_estimator.model.repairs import NOBODY
from radiofix_estimator.relearning.assignment import Assignment
from radiofix_estimator.relearning.evidence import Evidence
from radiofix_estimator.relearning.sample import MIN_READINGS, Sample
from radiofix_estimator.relearning.significance import z_score

_CARRIED = -55.0  # dBm, which a fixed transmitter reaches only nearby
_CARRIED_FRACTION = 0.7  # of a device's places, at which it hears what it carries so loud
_CARRIED_PLACES = 4


def travelling(sample: Sample) -> Bools:
    """(ids,): hotspots, which one device hears loud nearly wherever it goes, and others do not."""
    scans, found = sample.scans, np.zeros(len(sample.scans.transmitters), np.bool_)
    loud = to_matrix(scans, (scans.levels >= _CARRIED) * sample.weight[scans.rows])
    for device in np.unique(sample.device):
        own = sample.device == device
        mine, theirs = (
            rows @ loud / max(sample.weight @ rows, 1) for rows in (own * 1.0, ~own * 1.0)
        )
        if len(np.unique(sample.place[own])) >= _CARRIED_PLACES:
            found |= (mine >= _CARRIED_FRACTION) & (theirs < mine / 2)
    return found | np.isin(scans.transmitters, hotspots(sample.labelled()))


def mappable(evidence: Evidence, rule: Relearning) -> Bools:
    """(ids,): those that sound at each place as they do at the places around it."""
    structure = evidence.by_scan(evidence.structure)
    return np.asarray(z_score(evidence.sample, structure) >= rule.new_map_z)


def located(evidence: Evidence, assignment: Assignment, ids: Bools) -> Scans:
    """The readings of some ids, less each device's offset, at the fixes of the survey's maps."""
    scans, model = evidence.sample.scans, assignment.applied()
    # Strictly inside, or the site would grow into the street, one update after another.
    strict = replace(model, outside=replace(model.outside, enough=np.inf))
    inside = ~strict.locate(scans).outside
    labelled = Sample.of(scans, assignment, evidence.rule).labelled()
    scans = replace(labelled, levels=evidence.predicted.rssi).take(inside)
    enough = np.bincount(scans.columns, minlength=len(ids)) >= MIN_READINGS
    return scans.select(np.array(assignment.ids, object)[ids & enough])


def with_new_maps(model: Model, scans: Scans) -> Model | None:
    """With a map for each transmitter of `located` scans, unless its method can add none."""
    columns = np.arange(len(model.transmitters))
    kept = columns[(columns < len(model.surveyed)) | (np.array(model.transmitters) != NOBODY)]
    if (fitted := model.fitted.with_maps(kept, scans)) is None:
        return None
    transmitters = *(model.transmitters[column] for column in kept), *scans.transmitters
    repairs = replace(model.repairs, surveyed=model.surveyed)
    return replace(model, fitted=fitted, transmitters=transmitters, repairs=repairs)


def without_unused_maps(model: Model) -> Model:
    """Without the learnt maps that no id has. The survey's stay, for a successor."""
    if NOBODY not in model.transmitters[len(model.surveyed) :]:
        return model
    return with_new_maps(model, Scans.from_readings([])) or model
