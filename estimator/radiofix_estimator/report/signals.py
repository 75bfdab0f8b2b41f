"""Plots of one transmitter: where it is heard, and how its RSSI falls with distance."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from radiofix_estimator.core import Floats, Scans
from radiofix_estimator.methods.fingerprints import Fingerprints
from radiofix_estimator.methods.propagation.path_loss import PathLoss
from radiofix_estimator.report.drawing import BLUE, GREY, RED, finish, prepare
from radiofix_estimator.report.maps import Floor, chosen_floor, colour_bar, floor_axes, titled
from radiofix_estimator.surveys import Source, read_survey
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


def plot_signal_map(
    survey: Scans | Source,
    transmitter: str | None = None,
    *,
    floor: Floor = None,
    ax: Axes | None = None,
) -> Axes:
    """Its mean RSSI at each survey point, by default on the floor where it is strongest."""
    survey, transmitter = _chosen(survey, transmitter)
    spots, xy, home = _mapped(survey, transmitter)
    floor = chosen_floor(floor, [home, *spots["floor"].unique()])
    here = spots[spots["floor"] == floor].sort_values("rssi")
    ax = floor_axes(ax, survey, floor)
    limits = {"vmin": spots["rssi"].min(), "vmax": spots["rssi"].max()}
    dots = ax.scatter(here["x"], here["y"], 22, here["rssi"], rasterized=True, **limits)
    colour_bar(ax, dots, "Mean RSSI (dBm)")
    if floor == home:
        x, y = xy
        ax.scatter(x, y, 160, RED, marker="*", edgecolors="w", label="likely position")
    return finish(ax, titled(f"Signal of {transmitter}", floor), above=True)


def plot_path_loss(
    survey: Scans | Source, transmitter: str | None = None, *, ax: Axes | None = None
) -> Axes:
    """Its mean RSSI against the distance from its likely position, with the log-distance law."""
    survey, transmitter = _chosen(survey, transmitter)
    spots, xy, home = _mapped(survey, transmitter)
    distance = np.linalg.norm(spots[["x", "y"]].to_numpy() - xy, axis=1)
    rssi, near = spots["rssi"].to_numpy(), (spots["floor"] == home).to_numpy()
    ax = prepare(ax, "Horizontal distance from its likely position (m)", "Mean RSSI (dBm)")
    if not near.all():
        ax.scatter(distance[~near], rssi[~near], 9, GREY, rasterized=True, label="other floors")
    name = f"floor {home}" if home else "survey points"
    ax.scatter(distance[near], rssi[near], 12, BLUE, rasterized=True, label=name)
    decades = np.log10(np.maximum(distance[near], 1))
    if near.sum() > 2 and np.ptp(decades) > 0:
        slope, power = np.polyfit(decades, rssi[near], 1)
        along = np.geomspace(10 ** decades.min(), 10 ** decades.max())
        scatter = np.std(rssi[near] - power - slope * decades)
        law = f"{slope * np.log10(2):+.1f} dB a doubling, σ {scatter:.1f} dB"
        ax.plot(along, power + slope * np.log10(along), color=RED, label=law)
    ax.set_xlim(left=0)
    ax.grid(visible=True)
    return finish(ax, f"RSSI of {transmitter} against distance")


def plot_signal_by_room(
    survey: Scans | Source, transmitter: str | None = None, *, ax: Axes | None = None
) -> Axes:
    """A box of its RSSI for each of the rooms where it is strongest."""
    survey, transmitter = _chosen(survey, transmitter)
    readings = _readings(survey, transmitter).dropna(subset=["rssi", "room"])
    if readings.empty:
        raise RadiofixError(f"this plot needs rooms, and no scan that heard {transmitter} has one")
    names = readings["room"] + readings["floor"].map(lambda floor: floor and f" ({floor})")
    by_room = readings["rssi"].groupby(names)
    rooms = list(by_room.median().nlargest(MAX_ROOMS).index[::-1])
    ax = prepare(ax, "RSSI (dBm)", "")
    ax.boxplot([by_room.get_group(room) for room in rooms], orientation="horizontal", whis=(0, 100))
    ax.set_yticks(range(1, len(rooms) + 1), rooms, parse_math=False)
    ax.grid(visible=True, axis="x")
    return finish(ax, f"RSSI of {transmitter} in each room")


def heard_spots(survey: Scans, transmitter: str) -> pd.DataFrame:
    """The floor, x, y and mean RSSI of each survey point that heard it."""
    by_spot = _readings(survey, transmitter).groupby(["floor", "x", "y"])
    return by_spot["rssi"].mean().dropna().reset_index()


def _chosen(source: Scans | Source, wanted: str | None) -> tuple[Scans, str]:
    survey = source if isinstance(source, Scans) else read_survey(source)
    if not (transmitter := choose_transmitter(survey, None if wanted is None else str(wanted))):
        raise RadiofixError("this plot needs RSSI, and the survey has only ranges")
    return survey, transmitter


def _readings(survey: Scans, transmitter: str) -> pd.DataFrame:
    own = survey.select([transmitter])
    return label_table(own).fillna({"floor": ""}).assign(rssi=own.dense()[:, 0])


def _mapped(survey: Scans, transmitter: str) -> tuple[pd.DataFrame, Floats, str]:
    """The points that heard it, and its likely position and floor."""
    spots, own = heard_spots(survey, transmitter), survey.select([transmitter])
    if spots.empty:
        raise RadiofixError(
            f"this plot needs x and y, and no scan that heard {transmitter} has them"
        )
    xy = PathLoss.fit(Fingerprints.of(own.take(own.has_xy)), "log", unheard=UNHEARD_RSSI).xy[0]
    return spots, xy, spots["floor"].iloc[spots["rssi"].argmax()]
