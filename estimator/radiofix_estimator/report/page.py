"""Put an evaluation's tables and figures into one HTML file that needs no other."""

from collections.abc import Sequence
from itertools import zip_longest
from typing import NamedTuple

import jinja2
import pandas as pd

from radiofix_estimator.evaluation import tables
from radiofix_estimator.evaluation.result import Evaluation
from radiofix_estimator.methods.knn import Knn
from radiofix_estimator.report import pictures
from radiofix_estimator.report.drawing import Picture, style
from radiofix_estimator.report.signals import choose_transmitter
from radiofix_estimator.surveys.description import describe


class Section(NamedTuple):
    """A heading and what stands under it."""

    heading: str
    text: str = ""
    listed: Sequence[tables.TextTable] = ()
    pictures: Sequence[Picture] = ()


def render(
    evaluation: Evaluation,
    title: str,
    sweeps: Sequence[pd.DataFrame] = (),
    transmitter: str | None = None,
) -> str:
    """The report. With no `sweeps` from `by_setting`, it varies the k of knn."""
    survey = evaluation.plan.survey
    transmitter = choose_transmitter(survey, transmitter)
    if transmitter and not sweeps:  # else the survey has only ranges
        sweeps = [evaluation.by_setting("knn", "k", Knn.choices["k"])]
    with style():
        sections = [
            _accuracy(evaluation),
            _weak_spots(evaluation),
            _dependence(evaluation, sweeps),
        ]
        if transmitter:
            text = f"What the survey heard of {transmitter}. Choose another with --transmitter."
            shown = list(pictures.signal(survey, transmitter))
            sections.append(Section("One transmitter", text, pictures=shown))
    environment = jinja2.Environment(loader=jinja2.PackageLoader(__package__, "."), autoescape=True)
    return environment.get_template("page.html").render(
        title=title, survey=describe(survey), protocol=evaluation.describe(), sections=sections
    )


def _accuracy(evaluation: Evaluation) -> Section:
    summary, best = evaluation.summary, evaluation.best
    own = summary.to_dict("index")[best]
    shown: list[Picture] = []
    if evaluation.measure == "error":
        text = (
            f"With {best}, half of the scans were located within {own['p50']:.1f} m and 95% "
            f"within {own['p95']:.1f} m, measured horizontally. Each fix comes with a radius95, "
            f"which should hold the true position 95 times in 100; it held {own['radius_hit']:.1%}."
        )
        shown += pictures.errors(evaluation)
    else:
        text = f"With {best}, {own['room_hit']:.1%} of the scans were put in the right room."
    if pd.notna(own["room_hit"]):
        shown.append(pictures.room_confusion(evaluation))
    listed = [tables.accuracy("Accuracy", summary), tables.comparison(evaluation)]
    return Section("How accurate is it?", text, listed, shown)


def _weak_spots(evaluation: Evaluation) -> Section:
    shown = []
    if evaluation.measure == "error":
        pairs = zip_longest(pictures.displacements(evaluation), pictures.needs(evaluation))
        shown = [picture for pair in pairs for picture in pair if picture]
    table = tables.survey_next(evaluation)
    text = "" if table.rows else "No area stands out: no test scan was misplaced."
    return Section("Where is it weak?", text, [table], shown)


def _dependence(evaluation: Evaluation, sweeps: Sequence[pd.DataFrame]) -> Section:
    shown = [pictures.by_transmitters(evaluation), *map(pictures.by_setting, sweeps)]
    text = ""
    if not evaluation.by_scans.empty:
        shown.insert(0, pictures.by_scans(evaluation))
    elif evaluation.mode != "single":
        text = "These curves are of single scans, not tracked."
    elif evaluation.measure == "error":
        text = "Too few test points have repeated scans to show whether waiting for more helps."
    return Section("What does it depend on?", text, pictures=shown)
