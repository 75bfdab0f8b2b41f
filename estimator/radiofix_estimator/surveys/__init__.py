"""Survey files and other tables, read in the many forms that people save them in."""

from radiofix_estimator.surveys.devices import read_devices
from radiofix_estimator.surveys.files import TableError
from radiofix_estimator.surveys.frames import from_frames, to_frames
from radiofix_estimator.surveys.hints import Hints
from radiofix_estimator.surveys.priors import read_priors
from radiofix_estimator.surveys.reading import Source, read_scans, read_survey
from radiofix_estimator.surveys.replacements import read_replacements

__all__ = [
    "Hints",
    "Source",
    "TableError",
    "from_frames",
    "read_devices",
    "read_priors",
    "read_replacements",
    "read_scans",
    "read_survey",
    "to_frames",
]
