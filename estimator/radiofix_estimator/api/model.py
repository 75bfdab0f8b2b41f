"""A model that also locates DataFrames, and the function that it does so with."""

from collections.abc import Collection
from dataclasses import dataclass, field, fields
from os import PathLike
from pathlib import Path
from typing import Self, get_args, overload

import numpy as np
import pandas as pd

from radiofix_estimator import model as served
from radiofix_estimator.api.columns import Examples, label_examples, labelled_like, place_columns
from radiofix_estimator.api.reading import Unplaced, as_scans
from radiofix_estimator.core import Priors, Scans
from radiofix_estimator.core.fixes import Fix
from radiofix_estimator.core.posterior import Located
from radiofix_estimator.evaluation.scores import fix_table
from radiofix_estimator.tracking.locator import Locator, Mode
from radiofix_estimator.training.layouts import File, read_site_of
from radiofix_schemas.errors import RadiofixError


@dataclass(frozen=True, eq=False, repr=False)
class Model(served.Model):
    """All that was learnt from one survey."""

    # Those of the DataFrame that it was fitted to. In its file, as in a worker, labels are text.
    examples: Examples = field(default_factory=dict, metadata={"stored": False})

    @classmethod
    def of(cls, model: served.Model, examples: Examples) -> Self:
        """The same model, with the same file."""
        parts = {part.name: getattr(model, part.name) for part in fields(served.Model)}
        return cls(**parts, examples=examples)

    @overload
    def locate(  # type: ignore[overload-overlap]
        self, scans: Scans, offline: Collection[str] = (), priors: Priors = None
    ) -> Located: ...
    @overload
    def locate(
        self, scans: Unplaced, offline: Collection[str] = (), priors: Priors = None
    ) -> pd.DataFrame: ...
    def locate(
        self, scans: Unplaced, offline: Collection[str] = (), priors: Priors = None
    ) -> Located | pd.DataFrame:
        """A table of fixes as from `radiofix.locate` or, for `Scans`, their posteriors."""
        if isinstance(scans, Scans):
            return super().locate(scans, offline, priors)
        return _fixes(self, scans, offline=offline, priors=priors)


def locate(
    model: served.Model | str | PathLike[str],
    scans: Unplaced,
    mode: Mode = "single",
    *,
    tracker: str = "bayes",
    site_file: File | None = None,
) -> pd.DataFrame:
    """A row for each scan. `mode` is single, track or smooth; a dict of RSSI is one scan."""
    if mode not in get_args(Mode):
        raise RadiofixError(f"mode is one of {', '.join(get_args(Mode))}, not {mode!r}")
    model = model if isinstance(model, served.Model) else Model.load(Path(model))
    return _fixes(model, scans, mode, tracker, site_file)


def _fixes(
    model: served.Model,
    source: Unplaced,
    mode: Mode = "single",
    tracker: str = "bayes",
    site_file: File | None = None,
    offline: Collection[str] = (),
    priors: Priors = None,
) -> pd.DataFrame:
    site = read_site_of(model, site_file)
    locator = Locator(model, site, tracker)
    if isinstance(source, pd.Series):  # one row of a DataFrame
        source = source.to_frame().T.infer_objects()
    if isinstance(source, np.ndarray) and not any(map(str.isdecimal, model.transmitters)):
        raise RadiofixError(
            "the model knows its transmitters by name, and an array has none. Give a DataFrame"
        )
    fixes = locator.locate(as_scans(source), mode, offline=offline, priors=priors)
    table = _indexed_like(source, fixes) if isinstance(source, pd.DataFrame) else fix_table(fixes)
    if earth := site.earth:
        degrees = [earth.lat_lon(x, y) for x, y in table[["x", "y"]].to_numpy().tolist()]
        table[["lat", "lon"]] = np.reshape(degrees, (-1, 2))
    if isinstance(source, Scans | str | PathLike):
        return table
    examples = model.examples if isinstance(model, Model) else {}
    if isinstance(source, pd.DataFrame):
        examples = {**examples, **label_examples(source, place_columns(source))}
    return labelled_like(table, examples)


def _indexed_like(source: pd.DataFrame, fixes: list[Fix]) -> pd.DataFrame:
    """A blank row, which the reader may leave out, has no fix. A long table has its own index."""
    filled = source.notna().any(axis=1).tolist()
    if len(fixes) == sum(filled):
        found = iter(fixes)
        fixes = [next(found) if is_scan else Fix() for is_scan in filled]
    table = fix_table(fixes)
    return table.set_axis(source.index) if len(table) == len(source) else table
