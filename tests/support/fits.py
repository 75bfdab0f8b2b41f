"""Models that many tests share, fitted once and then kept on disk between processes and runs."""

import functools
import hashlib
import pickle
import shutil
import sys
from dataclasses import fields
from importlib import metadata
from pathlib import Path

import numpy as np

from radiofix_estimator.training.fitting import fit
from radiofix_schemas.files import replacing

ROOT = Path(__file__).parents[2]
CACHE = ROOT / ".fits_cache"
SOURCES = (ROOT / "estimator/radiofix_estimator", ROOT / "schemas/radiofix_schemas")
LIBRARIES = ("numpy", "pandas", "scikit-learn", "scipy", "shapely")


def cached_fit(survey, method="auto", kind="scan"):
    """As `fit`. The key covers the arguments, the estimator's source and its libraries."""
    content = [np.asarray(getattr(survey, field.name)).tolist() for field in fields(survey)]
    path = _folder() / hashlib.sha256(repr((content, method, kind)).encode()).hexdigest()
    if not path.exists():
        # Pickled, since a model file would hide from tests whatever saving a model loses.
        with replacing(path) as file:
            pickle.dump(fit(survey, method, kind=kind), file)
    return pickle.loads(path.read_bytes())  # noqa: S301 (written just above)


@functools.cache
def _folder():
    digest = hashlib.sha256(repr([sys.version, *map(metadata.version, LIBRARIES)]).encode())
    for path in sorted(path for source in SOURCES for path in source.rglob("*.py")):
        digest.update(path.read_bytes())
    folder = CACHE / digest.hexdigest()
    for outdated in set(CACHE.glob("*")) - {folder}:
        shutil.rmtree(outdated, ignore_errors=True)
    folder.mkdir(parents=True, exist_ok=True)
    return folder
