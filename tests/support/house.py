"""A simulated house of six rooms in two rows, with a receiver in each and no coordinates."""

import numpy as np

from radiofix_estimator.core import Scans

ROOMS = ("pantry", "lounge", "study", "attic", "porch", "nook")
MIDDLES = np.array([(x, y) for y in (2.0, 6.0) for x in (2.0, 6.0, 10.0)])


def heard_at(xy, rng, noise=4.0, **labels):
    distance = np.hypot(np.linalg.norm(xy[:, None] - MIDDLES, axis=2), 1)
    levels = -62 - 22 * np.log10(distance) + rng.normal(0, noise, distance.shape)
    return Scans.from_dense(levels.round(), ROOMS, **labels)


def house(seed, each=100):
    rng = np.random.default_rng(seed)
    xy = MIDDLES.repeat(each, axis=0) + rng.uniform(-2, 2, (each * len(ROOMS), 2))
    return heard_at(xy, rng, room=np.repeat(ROOMS, each))


def hits(model, scans, **options):
    """The fraction of scans given the right room."""
    located = model.locate(scans, **options)
    return (located.fixed & (located.posterior.best.room_names == scans.room)).mean()
