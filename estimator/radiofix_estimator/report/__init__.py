"""An evaluation's plots, each on an `Axes`, and the self-contained HTML page that holds them."""

from radiofix_estimator.report.charts import (
    plot_by_scans,
    plot_by_setting,
    plot_by_transmitters,
    plot_error_cdf,
    plot_error_histogram,
    plot_room_confusion,
)
from radiofix_estimator.report.maps import plot_displacements, plot_survey_need
from radiofix_estimator.report.page import render
from radiofix_estimator.report.signals import (
    choose_transmitter,
    plot_path_loss,
    plot_signal_by_room,
    plot_signal_map,
)

__all__ = [
    "choose_transmitter",
    "plot_by_scans",
    "plot_by_setting",
    "plot_by_transmitters",
    "plot_displacements",
    "plot_error_cdf",
    "plot_error_histogram",
    "plot_path_loss",
    "plot_room_confusion",
    "plot_signal_by_room",
    "plot_signal_map",
    "plot_survey_need",
    "render",
]
