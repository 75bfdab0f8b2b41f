"""The plots as the page shows them: each at its size, with a caption on how to read it."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from radiofix_estimator.core import Scans
from radiofix_estimator.evaluation.result import Evaluation
from radiofix_estimator.report import charts, maps, signals
from radiofix_estimator.report.drawing import WIDTH, Picture, page_axes, picture


def errors(result: Evaluation) -> Iterator[Picture]:
    """Their distribution, for every method and then for the best."""
    yield picture(
        charts.plot_error_cdf(result, ax=page_axes()),
        "Go up from a distance to see how many scans were located within it. Higher is better.",
    )
    yield picture(
        charts.plot_error_histogram(result, ax=page_axes()),
        "Each bar counts the scans whose error falls in its band.",
    )


def room_confusion(result: Evaluation) -> Picture:
    """That of the best method."""
    rooms = charts.measured(result, result.best, "room_hit")[["true_floor", "true_room"]]
    height = 3 + min(len(rooms.drop_duplicates()), charts.MAX_ROOMS) / 4
    return picture(
        charts.plot_room_confusion(result, ax=page_axes(height)),
        "Each row is one room's scans, in percent. The diagonal is right; the rest is wrong.",
    )


def by_scans(result: Evaluation) -> Picture:
    """The error against the number of scans."""
    return picture(
        charts.plot_by_scans(result, ax=page_axes()),
        "A device stands still and its positions are averaged, over"
        f" {result.by_scans['runs'].iloc[0]:,} runs of scans.",
    )


def by_transmitters(result: Evaluation) -> Picture:
    """The error against the number of transmitters."""
    caption = (
        "Transmitters are removed at random from both survey and test. Bands span the best and "
        "worst subset. A scan that then hears nothing counts as "
    )
    caption += "put mid-survey." if result.measure == "error" else "wrong."
    if result.plan.protocol != "test":
        caption += " One fold is used, so the last point differs from the table."
    return picture(charts.plot_by_transmitters(result, ax=page_axes()), caption)


def by_setting(sweep: pd.DataFrame) -> Picture:
    """The error against a setting."""
    return picture(
        charts.plot_by_setting(sweep, ax=page_axes()),
        f"{sweep['method'].iloc[0]} with each value fixed in turn. The axis does not start at zero."
        " Picking the best value here would flatter it, as these are the scans that it is tested"
        " on.",
    )


def displacements(result: Evaluation) -> Iterator[Picture]:
    """Those of the best method, on each floor."""
    for floor, own in maps.errors_by_floor(result, result.best).items():
        caption = (
            f"Each arrow runs from where a scan was made to where {result.best} put it. "
            f"The mean error of the {len(own):,} scans here is {own['error'].mean():.2f} m."
        )
        shown = min(len(own.drop_duplicates(["true_x", "true_y"])), maps.MAX_ARROWS)
        if shown < len(own):
            caption += f" A random {shown} are shown."
        ax = _map_axes(result.plan.survey)
        yield picture(maps.plot_displacements(result, floor=floor, ax=ax), caption)


def needs(result: Evaluation) -> Iterator[Picture]:
    """Where to survey, on each floor."""
    for floor, own in sorted(maps.needs_by_floor(result).items()):
        yield picture(
            maps.plot_survey_need(result, floor=floor, ax=_map_axes(result.plan.survey)),
            f"A darker {own[0].size or 1:g} m square has large errors and few survey points. "
            "Numbers refer to the table above. Nothing was tested where there is no square.",
        )


def signal(survey: Scans, transmitter: str) -> Iterator[Picture]:
    """Its law and a map for each floor on which it is heard, or without coordinates its rooms."""
    spots = signals.heard_spots(survey, transmitter)
    if spots.empty:
        rooms = min(len({*zip(survey.floor, survey.room, strict=True)}), signals.MAX_ROOMS)
        yield picture(
            signals.plot_signal_by_room(survey, transmitter, ax=page_axes(2 + rooms / 4)),
            "Each box holds the middle half of a room's readings, and its whiskers all of them. "
            "This transmitter tells apart rooms whose boxes do not overlap.",
        )
        return
    yield picture(
        signals.plot_path_loss(survey, transmitter, ax=page_axes()),
        "A dot for each survey point that heard it. Any line is the log-distance law: how the RSSI "
        "changes when the distance doubles, and how far walls and fading scatter it.",
    )
    for floor in spots["floor"].unique():
        yield picture(
            signals.plot_signal_map(survey, transmitter, floor=floor, ax=_map_axes(survey)),
            "Yellow is strong and purple is weak. It was not heard at the grey points.",
        )


def _map_axes(survey: Scans) -> Axes:
    width, depth = np.ptp(survey.xy[survey.has_xy], axis=0) + 1
    return page_axes(1 + (WIDTH - 1) * np.clip(depth / width, 0.3, 1))
