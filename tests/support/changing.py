"""The simulated office after its survey, with people walking about and access points changing."""

import functools
from dataclasses import replace

import msgpack
import numpy as np

from radiofix.simulation import Radio, Walker, office
from radiofix_estimator.core import Scans
from tests.support.fits import cached_fit

OFFICE = office()
IDS = [each.id for each in OFFICE.transmitters]


@functools.cache
def surveyed(without=()):
    """The office's model and its survey, made before the access points `without` were there."""
    survey = OFFICE.survey(np.random.default_rng(0), repeats=2)
    survey = survey.select(name for name in IDS if name not in without)
    return cached_fit(survey), survey


@functools.cache
def one_floor():
    """Likewise of its first floor alone."""
    survey = surveyed()[1]
    survey = survey.take(survey.floor == "1")
    return cached_fit(survey), survey


def walks(radio=OFFICE, seed=1, devices=6, each=100):
    """Scans with their true places, 10 s apart."""
    rng = np.random.default_rng(seed)
    walkers = [Walker(radio.building, rng) for _ in range(devices)]
    scans = radio.along([[one.advance(10) for _ in range(each)] for one in walkers], rng, 10)
    return by(np.repeat([f"phone-{n}" for n in range(devices)], each), scans)


def by(device, scans):
    return replace(scans, device=np.broadcast_to(np.array(device, object), len(scans)))


def renamed(scans, names):
    return replace(scans, transmitters=tuple(names.get(one, one) for one in scans.transmitters))


def new_ids(old):
    return {name: name.replace("02:00", "06:11", 1) for name in old}


def louder(scans, name, gain):
    return replace(
        scans, levels=scans.levels + gain * (scans.columns == scans.transmitters.index(name))
    )


def without(scans, names):
    return scans.select(name for name in scans.transmitters if name not in names)


def moved(name, x, y):
    """The office with one access point somewhere else."""
    placed = [one._replace(x=x, y=y) if one.id == name else one for one in OFFICE.transmitters]
    return Radio(OFFICE.building, placed)


def together(*parts):
    readings = [part.readings(row) for part in parts for row in range(len(part))]
    labels = ("xy", "floor", "room", "device")
    joined = {name: np.concatenate([getattr(part, name) for part in parts]) for name in labels}
    return Scans.from_readings(readings, **joined)


def error(model, scans):
    return np.linalg.norm(model.locate(scans).posterior.best.xy - scans.xy, axis=1).mean()


def told(changes):
    return [(one.transmitter, one.what) for one in changes]


def sample_into(store, scans, kind="scan"):
    """Put scans in a site's sample, as workers would, with each device in a group of its own."""
    recent = store.relearning[kind].recent
    recent.clear()
    device = np.unique(scans.device, return_inverse=True)[1]
    store.kv.write(
        {
            (f"sample_{kind}", f"{device[row]}/{row}"): msgpack.packb(scans.readings(row))
            for row in range(len(scans))
        }
    )
