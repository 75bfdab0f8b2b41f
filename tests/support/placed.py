"""A simulated building whose gateways have been placed on its plan, and never surveyed."""

from dataclasses import replace

import numpy as np

from radiofix.simulation import PLACED, Building, Radio, Storey, Transmitter, Walker
from radiofix.simulation.building import STAIRS
from radiofix_estimator.core import Scans
from radiofix_estimator.tracking.locator import Locator
from radiofix_estimator.training.drawn import site_layout
from radiofix_schemas import site

NO_SURVEY = Scans.from_readings([])
ROOM_LENGTH, WIDTH = 5.0, 16.0  # metres
GAIN_SIGMA, TAG_POWER = 3.0, -12.0  # dB between gateways, and of a tag against an access point


class Tags(Radio):
    """Tags are fainter than access points, and each gateway has a gain of its own."""

    def mean_levels(self, at):
        gains = np.random.default_rng(1).normal(TAG_POWER, GAIN_SIGMA, len(self.transmitters))
        return super().mean_levels(at) + gains


def block(floors=2, rooms_a_side=6, gateways=5):
    """On each floor, rooms on both sides of a corridor, and gateways on alternate sides."""
    storeys = [
        Storey(
            str(floor),
            south={f"S{floor}-{n}": 1 for n in range(rooms_a_side)},
            north={STAIRS: 1} | {f"N{floor}-{n}": 1 for n in range(1, rooms_a_side)},
        )
        for floor in range(1, floors + 1)
    ]
    length = ROOM_LENGTH * rooms_a_side
    placed = [
        Transmitter(f"gw-{one.name}-{n}", round(x, 1), (3.0, WIDTH - 3)[(n + up) % 2], one.name)
        for up, one in enumerate(storeys)
        for n, x in enumerate(np.linspace(2, length - 2, gateways).tolist())
    ]
    return Tags(Building(length, WIDTH, storeys), placed, fading=PLACED)


def described(radio):
    """The building's description, with the radios on it."""
    floors = [
        floor.model_copy(
            update={
                "transmitters": [
                    site.Transmitter(id=one.id, x=one.x, y=one.y)
                    for one in radio.transmitters
                    if one.floor == floor.name
                ]
            }
        )
        for floor in radio.building.site.floors
    ]
    return site.Site(floors=floors)


def layout(radio):
    """What a fit knows of it."""
    return site_layout(described(radio), [one.id for one in radio.transmitters])


def timed(scans, each, name):
    """As the scans of several devices, `each` from one and a second apart."""
    device, second = np.divmod(np.arange(len(scans)), each)
    names = np.array([f"{name}-{n}" for n in device], object)
    return replace(scans, device=names, time=second.astype(float))


def walks(radio, seed, devices=6, each=150):
    rng = np.random.default_rng(seed)
    walkers = [Walker(radio.building, rng) for _ in range(devices)]
    paths = [[one.advance(1) for _ in range(each)] for one in walkers]
    return timed(radio.along(paths, rng, 1), each, f"walker{seed}")


def at_rest(radio, devices=4, each=3600):
    rng = np.random.default_rng(5)
    paths = [[Walker(radio.building, rng).position] * each for _ in range(devices)]
    return timed(radio.along(paths, rng, 1), each, "resting")


def outside(radio, devices=2, each=3600):
    """Up and down a street 10 m from the building, behind a wall that costs 6 dB more."""
    building, rng = radio.building, np.random.default_rng(6)
    along = abs(np.arange(each) % (2 * building.length) - building.length)
    street = [building.position(x, -10, building.floors[0]) for x in along]
    scans = radio.along([street] * devices, rng, 1)
    return timed(replace(scans, levels=scans.levels - 6), each, "outside")


def joined(*parts):
    readings = [part.readings(row) for part in parts for row in range(len(part))]
    labels = ("xy", "floor", "room", "time", "device")
    return Scans.from_readings(
        readings, **{name: np.concatenate([getattr(one, name) for one in parts]) for name in labels}
    )


def tracked(model, scans, description=None):
    """The mean error in metres, and the fractions on the right floor and in the right room."""
    scans = scans.take(scans.counts > 0)
    fixes = Locator(model, description).locate(scans, "track")
    error = np.linalg.norm([(fix.x, fix.y) for fix in fixes] - scans.xy, axis=1)
    floor = [fix.floor for fix in fixes] == scans.floor
    return error.mean(), floor.mean(), (floor & ([fix.room for fix in fixes] == scans.room)).mean()
