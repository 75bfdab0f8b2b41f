"""Survey files and other tables, read in the many forms that people save them in."""

from radiofix_estimator.surveys.files import TableError
from radiofix_estimator.surveys.frames import from_frames, to_frames
from radiofix_estimator.surveys.header import read_table
from radiofix_estimator.surveys.priors import read_priors
from radiofix_estimator.surveys.reading import Source, read_scans, read_survey
from radiofix_estimator.surveys.roles import Hints
from radiofix_estimator.surveys.table import Table

__all__ = [
    "Hints",
    "Source",
    "Table",
    "TableError",
    "from_frames",
    "read_priors",
    "read_scans",
    "read_survey",
    "read_table",
    "to_frames",
]
