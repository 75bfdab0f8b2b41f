"""Priors from a table of weights for rooms and round places."""

from collections import defaultdict
from os import PathLike

import numpy as np
from pydantic import ValidationError

from radiofix_estimator.surveys.header import read_table
from radiofix_schemas.errors import first_fault
from radiofix_schemas.limits import MAX_PRIOR_ENTRIES
from radiofix_schemas.prior import PlaceWeight, Prior, RoomWeight

CIRCLE = ("x", "y", "radius")


def read_priors(path: str | PathLike[str]) -> dict[str, Prior]:
    """Each device's prior; under "", that of the rows with no device.

    The columns are `room,weight` or `x,y,radius,weight`, and optionally `floor` and `device`.
    """
    table = read_table(path, {"room", "weight", "floor", "device", *CIRCLE})
    weights = table.numbers(table.require("weight"), required=True)
    floors, rooms = table.labels(table.find("floor")), table.labels(table.find("room"))
    circles = np.full((len(table), len(CIRCLE)), np.nan)
    if table.find(*CIRCLE) is not None:
        circles = np.column_stack([table.metres(table.require(name)) for name in CIRCLE])
    if not len(table):
        raise table.error(None, "there are no weights below the header")
    entries: defaultdict[str, list[RoomWeight | PlaceWeight]] = defaultdict(list)
    for row, device in enumerate(table.texts(table.find("device"))):
        fields = {"floor": floors[row] or None, "weight": weights[row]}
        given = ~np.isnan(circles[row])
        if given.any() if rooms[row] else not given.all():
            raise table.error(row, "a weight needs either a room, or x, y and radius")
        try:
            entries[device].append(
                RoomWeight(room=rooms[row], **fields)
                if rooms[row]
                else PlaceWeight(**dict(zip(CIRCLE, circles[row], strict=True)), **fields)
            )
        except ValidationError as error:
            raise table.error(row, first_fault(error)) from error
        if len(entries[device]) > MAX_PRIOR_ENTRIES:
            raise table.error(row, f"over the limit of {MAX_PRIOR_ENTRIES} weights for a device")
    return {
        device: Prior(
            rooms=tuple(entry for entry in listed if isinstance(entry, RoomWeight)),
            places=tuple(entry for entry in listed if isinstance(entry, PlaceWeight)),
        )
        for device, listed in entries.items()
    }
