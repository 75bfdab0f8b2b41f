"""Surveys, methods, tracking and evaluation.

The library's names load on first use, so that a worker never pays for pandas or matplotlib.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from radiofix_estimator.api import *  # noqa: F403 (the functions of __all__)
    from radiofix_estimator.core.scans import Scans
    from radiofix_estimator.evaluation import Evaluation
    from radiofix_estimator.model import Model
    from radiofix_schemas.errors import RadiofixError

# ruff: noqa: F405
__all__ = [
    "Evaluation",
    "Model",
    "RadiofixError",
    "Scans",
    "evaluate",
    "fit",
    "locate",
    "read_scans",
    "read_survey",
    "to_dataframe",
    "write_report",
]


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"radiofix has no attribute {name!r}")
    return getattr(import_module("radiofix_estimator.api"), name)


def __dir__() -> list[str]:
    return __all__
