"""A simulated hall at 60° north, as files in degrees."""

import numpy as np
from typer.testing import CliRunner

from radiofix.main import application
from radiofix_schemas.earth import Earth

HALL = Earth(lat=60.1704, lon=24.9411, bearing=25)
RADIOS = {"a": (0, 0), "b": (30, 0), "c": (0, 12), "d": (30, 12)}


def survey_text(xs=range(0, 31, 3), floor="1", *, degrees=True):
    """Readings without noise, along rows across the hall."""
    lines = [f"{'lat,lon' if degrees else 'x,y'},floor,{','.join(RADIOS)}"]
    for x in xs:
        for y in range(0, 13, 4):
            metres = np.hypot(*(np.array([*RADIOS.values()]) - (x, y)).T)
            place = HALL.lat_lon(x, y, 9) if degrees else (x, y)
            lines.append(
                ",".join(map(str, [*place, floor, *(-40 - 25 * np.log10(1 + metres)).round(1)]))
            )
    return "\n".join(lines) + "\n"


def radiofix(*arguments):
    """What the command prints, run in this process."""
    words = [*map(str, arguments)]
    return CliRunner().invoke(application(words), words, catch_exceptions=False)
