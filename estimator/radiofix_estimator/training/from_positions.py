"""A model from nothing but where the transmitters stand, so that a site works on its first day."""

from typing import Literal

import numpy as np
import shapely
from pydantic import Field

from radiofix_estimator.core import Floats, Places
from radiofix_estimator.methods.choice import MethodLike, choose
from radiofix_estimator.methods.propagation import MAX_CELLS, Propagation
from radiofix_estimator.methods.propagation.grid import grid_near, spacing
from radiofix_estimator.methods.propagation.path_loss import PathLoss
from radiofix_estimator.methods.tuning import Options
from radiofix_estimator.model import Model
from radiofix_estimator.model.summary import fit_inputs
from radiofix_estimator.surveys.positions import Positions
from radiofix_estimator.tracking import default_parameters
from radiofix_schemas.errors import RadiofixError
from radiofix_schemas.frames import Kind
from radiofix_schemas.limits import MAX_LEVEL, MIN_LEVEL

_OFFSET_SIGMA = 10.0  # dB, of the RSSI offset: Wi-Fi is near -40 dBm at 1 m, Bluetooth -60
_SENSITIVITY = -95.0  # dBm
_FLOOR_LOSS = 15.0  # dB
_MIN_RADIUS = 15.0  # metres from a transmitter within which devices are sought
_MARGIN = 2.0  # metres beyond the transmitters' outline; with the power unknown, more only misleads


class _Options(Options):
    power: float = Field(-50.0, ge=MIN_LEVEL, le=MAX_LEVEL)  # dBm at 1 m
    exponent: float = Field(2.5, ge=1, le=8)  # 2 in free space, about 3 among offices
    noise: float = Field(6.0, ge=0.01, le=1000)  # dB
    point: Literal["mean", "mode"] = "mean"


def fit_positions(
    positions: Positions, method: MethodLike = "propagation", kind: Kind = "scan"
) -> Model:
    """A propagation model with the usual indoor path loss. Accuracy and radius are unchecked."""
    name, _, given = choose(method)
    if name != "propagation":
        raise RadiofixError(
            f"{name} learns from a survey, and this is a list of where transmitters stand."
            " Use auto or propagation to build a model from it"
        )
    options = _Options.checked(given, "propagation without a survey")
    places = positions.places
    power = options.power - _FLOOR_LOSS * _floors_apart(places.floors)[:, places.floor]
    path_loss = PathLoss("log", places.xy, np.full(len(places), options.exponent), power)
    return Model(
        kind=kind,
        method=name,
        fitted=Propagation(
            path_loss, _cells(places), _SENSITIVITY, options.noise, options.point, _OFFSET_SIGMA
        ),
        transmitters=positions.ids,
        floors=tuple(floor for floor in places.floors if floor),
        rooms=tuple(room for room in places.rooms if room[1]),
        tracking=default_parameters(),
        summary={
            "survey": {"scans": 0, "places": 0},
            "settings": options.model_dump(),
            "dropped": {},
            "misplaced": [],
            "expected": None,
            **fit_inputs({}, positions.by_id()),  # its settings mean nothing to a fit with a survey
        },
    )


def _floors_apart(floors: tuple[str, ...]) -> Floats:
    """Between each two floors. Unless all are numbered, any other floor counts as the next."""
    if not all(floor.removeprefix("-").isdecimal() for floor in floors):
        return 1 - np.eye(len(floors))
    numbers = np.array([float(floor) for floor in floors])
    return np.asarray(np.abs(numbers[:, None] - numbers))


def _cells(transmitters: Places) -> Places:
    places, _ = transmitters.distinct()
    cells = grid_near(places, max(spacing(places), _MIN_RADIUS), MAX_CELLS)
    outline = shapely.MultiPoint(places.xy).convex_hull.buffer(_MARGIN)
    return cells[shapely.intersects_xy(outline, cells.xy)]
