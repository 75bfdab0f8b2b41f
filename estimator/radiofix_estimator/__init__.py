"""Surveys, methods, tracking and evaluation.

The library's names load on first use, so that a worker never pays for pandas or matplotlib.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from radiofix_estimator.api import *  # noqa: F403 (the functions of __all__)
    from radiofix_estimator.api.localizer import Localizer, NoFixWarning, mean_error
    from radiofix_estimator.core.scans import Scans
    from radiofix_estimator.evaluation import Evaluation
    from radiofix_estimator.methods.base import Method
    from radiofix_estimator.report import *  # noqa: F403 (the plots)
    from radiofix_schemas.errors import RadiofixError

# ruff: noqa: F405
__all__ = [
    "Evaluation",
    "Localizer",
    "Method",
    "Model",
    "NoFixWarning",
    "RadiofixError",
    "Scans",
    "evaluate",
    "fit",
    "locate",
    "mean_error",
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
    "read_scans",
    "read_survey",
    "to_dataframe",
    "write_report",
]

_MODULES = {  # of the names that are neither in `api` nor plots
    **dict.fromkeys(["Localizer", "NoFixWarning", "mean_error"], ".api.localizer"),
    "Evaluation": ".evaluation",
    "Method": ".methods.base",
    "RadiofixError": "radiofix_schemas.errors",
    "Scans": ".core.scans",
}


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"radiofix has no attribute {name!r}")
    module = _MODULES.get(name, ".report" if name.startswith("plot_") else ".api")
    return getattr(import_module(module, __name__), name)


def __dir__() -> list[str]:
    return __all__
