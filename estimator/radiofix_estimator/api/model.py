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
        return _fixes(Locator(self), scans, "single", offline, priors)


def locate(
    model: served.Model | str | PathLike[str],
    scans: Unplaced,
    mode: Mode = "single",
    *,
    tracker: str = "bayes",
    site_file: str | PathLike[str] | None = None,
) -> pd.DataFrame:
    """A row for each scan. `mode` is single, track or smooth; a dict of RSSI is one scan."""
    if mode not in get_args(Mode):
        raise RadiofixError(f"mode is one of {', '.join(get_args(Mode))}, not {mode!r}")
    model = model if isinstance(model, served.Model) else Model.load(Path(model))
    locator = Locator.with_site_file(model, Path(site_file) if site_file else None, tracker)
    return _fixes(locator, scans, mode)


def _fixes(
    locator: Locator,
    source: Unplaced,
    mode: Mode,
    offline: Collection[str] = (),
    priors: Priors = None,
) -> pd.DataFrame:
    model = locator.model
    if isinstance(source, pd.Series):  # one row of a DataFrame
        source = source.to_frame().T.infer_objects()
    if isinstance(source, np.ndarray) and not any(map(str.isdecimal, model.transmitters)):
        raise RadiofixError(
            "the model knows its transmitters by name, and an array has none. Give a DataFrame"
        )
    fixes = locator.locate(as_scans(source), mode, offline=offline, priors=priors)
    if isinstance(source, Scans | str | PathLike):
        return fix_table(fixes)
    examples = model.examples if isinstance(model, Model) else {}
    if not isinstance(source, pd.DataFrame):
        return labelled_like(fix_table(fixes), examples)
    examples = {**examples, **label_examples(source, place_columns(source))}
    return labelled_like(_indexed_like(source, fixes), examples)


def _indexed_like(source: pd.DataFrame, fixes: list[Fix]) -> pd.DataFrame:
    """A blank row, which the reader may leave out, has no fix. A long table has its own index."""
    filled = source.notna().any(axis=1).tolist()
    if len(fixes) == sum(filled):
        found = iter(fixes)
        fixes = [next(found) if is_scan else Fix() for is_scan in filled]
    table = fix_table(fixes)
    return table.set_axis(source.index) if len(table) == len(source) else table
