"""The library: read, fit, locate and evaluate, with paths, DataFrames or arrays in.

`Localizer` is not imported here, since scikit-learn takes a second to load.
"""

from radiofix_estimator.api.functions import evaluate, fit, write_report
from radiofix_estimator.api.model import Model, locate
from radiofix_estimator.api.reading import read_scans, read_survey, to_dataframe

__all__ = [
    "Model",
    "evaluate",
    "fit",
    "locate",
    "read_scans",
    "read_survey",
    "to_dataframe",
    "write_report",
]
