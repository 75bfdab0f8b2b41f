"""Figures of one transmitter: where it is heard, and how its RSSI falls with distance."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from radiofix_estimator.core import Floats, Scans
from radiofix_estimator.methods.fingerprints import Fingerprints
from radiofix_estimator.methods.propagation.path_loss import PathLoss
from radiofix_estimator.report.drawing import BLUE, GREY, RED, Picture, finish, new_axes
from radiofix_estimator.report.maps import colour_bar, floor_axes, titled
from radiofix_estimator.surveys.labels import label_table
from radiofix_schemas.errors import RadiofixError
from radiofix_schemas.names import transmitter_id

STRONG_RSSI = -70.0  # dBm; the default transmitter is the one most often well above this
UNHEARD_RSSI = -100.0  # dBm, below which the law takes a transmitter to be unheard
MAX_ROOMS = 25


def choose_transmitter(survey: Scans, wanted: str | None) -> str | None:
    """The transmitter that was asked for, or else the one that is heard best, if any is heard."""
    if not len(survey.levels):
        return None
    if wanted is None:
        strength = np.bincount(survey.columns, np.logaddexp(0, survey.levels - STRONG_RSSI))
        return survey.transmitters[strength.argmax()]
    if not len(survey.select([transmitter_id(wanted)]).levels):
        raise RadiofixError(
            f"the survey never heard {wanted}. Its best heard transmitter is "
            f"{choose_transmitter(survey, None)}"
        )
    return transmitter_id(wanted)


def signal_pictures(survey: Scans, transmitter: str) -> Iterator[Picture]:
    """A map for each floor on which it is heard and its law, or without coordinates its rooms."""
    own = survey.select([transmitter])
    readings = label_table(own).fillna({"floor": ""}).assign(rssi=own.dense()[:, 0])
    spots = readings.groupby(["floor", "x", "y"])["rssi"].mean().dropna().reset_index()
    if spots.empty:
        yield _by_room(readings.dropna(subset="rssi"), transmitter)
        return
    xy = PathLoss.fit(Fingerprints.of(own.take(own.has_xy)), "log", unheard=UNHEARD_RSSI).xy[0]
    home = spots["floor"].iloc[spots["rssi"].argmax()]
    yield _against_distance(spots, xy, home, transmitter)
    for floor, here in spots.sort_values("rssi").groupby("floor"):
        axes = floor_axes(survey, str(floor))
        limits = {"vmin": spots["rssi"].min(), "vmax": spots["rssi"].max()}
        dots = axes.scatter(here["x"], here["y"], 22, here["rssi"], rasterized=True, **limits)
        colour_bar(axes, dots, "Mean RSSI (dBm)")
        if floor == home:
            x, y = xy
            axes.scatter(x, y, 160, RED, marker="*", edgecolors="w", label="likely position")
        caption = "Yellow is strong and purple is weak. It was not heard at the grey points."
        yield finish(axes, titled(f"Signal of {transmitter}", str(floor)), caption)


def _against_distance(spots: pd.DataFrame, xy: Floats, home: str, transmitter: str) -> Picture:
    distance = np.linalg.norm(spots[["x", "y"]].to_numpy() - xy, axis=1)
    rssi, near = spots["rssi"].to_numpy(), (spots["floor"] == home).to_numpy()
    axes = new_axes("Horizontal distance from its likely position (m)", "Mean RSSI (dBm)")
    if not near.all():
        axes.scatter(distance[~near], rssi[~near], 9, GREY, rasterized=True, label="other floors")
    name = f"floor {home}" if home else "survey points"
    axes.scatter(distance[near], rssi[near], 12, BLUE, rasterized=True, label=name)
    caption = "A dot for each survey point that heard it."
    decades = np.log10(np.maximum(distance[near], 1))
    if near.sum() > 2 and np.ptp(decades) > 0:
        slope, power = np.polyfit(decades, rssi[near], 1)
        along = np.geomspace(10 ** decades.min(), 10 ** decades.max())
        axes.plot(along, power + slope * np.log10(along), color=RED, label="log-distance law")
        scatter = np.std(rssi[near] - power - slope * decades)
        caption += (
            f" The RSSI changes by {slope * np.log10(2):+.1f} dB when the distance doubles; "
            f"walls and fading scatter it by {scatter:.1f} dB about that line."
        )
    axes.set_xlim(left=0)
    axes.grid()
    return finish(axes, f"RSSI of {transmitter} against distance", caption)


def _by_room(readings: pd.DataFrame, transmitter: str) -> Picture:
    names = readings["room"] + readings["floor"].map(lambda floor: floor and f" ({floor})")
    by_room = readings["rssi"].groupby(names)
    rooms = list(by_room.median().nlargest(MAX_ROOMS).index[::-1])
    axes = new_axes("RSSI (dBm)", "", height=2 + len(rooms) / 4)
    axes.boxplot(
        [by_room.get_group(room) for room in rooms],
        tick_labels=rooms,
        orientation="horizontal",
        whis=(0, 100),
    )
    axes.grid(axis="x")
    caption = (
        "Each box holds the middle half of a room's readings, and its whiskers all of them. "
        "This transmitter tells apart rooms whose boxes do not overlap."
    )
    return finish(axes, f"RSSI of {transmitter} in each room", caption)
