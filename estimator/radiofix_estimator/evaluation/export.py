"""An evaluation for other programs: JSON, and a CSV of each scan's error."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from radiofix_estimator.evaluation.result import Evaluation
from radiofix_estimator.methods.scikit_learn import PROTOTYPE
from radiofix_schemas.spreadsheet import write_csv


def write_errors(evaluation: Evaluation, path: Path) -> None:
    """A row for each method and scan."""
    errors = evaluation.errors.round(3).replace({float("nan"): None})
    with path.open("w", encoding="utf-8", newline="") as file:
        write_csv(file, [list(errors), *errors.itertuples(index=False)])


def document(
    evaluation: Evaluation, sweeps: Sequence[pd.DataFrame], *, transmitters: bool
) -> dict[str, Any]:
    """Everything but the errors of single scans, as values that JSON can hold."""
    methods = _records(evaluation.summary.reset_index())
    for record, trial in zip(methods, evaluation.trials.values(), strict=True):
        tuned = trial.models[: 1 if evaluation.plan.protocol == "leave-one-out" else None]
        record["settings"] = [
            {name: value for name, value in model.summary["settings"].items() if name != PROTOTYPE}
            for model in tuned
        ]
    return {
        "v": 1,
        "protocol": evaluation.plan.protocol,
        "description": evaluation.describe(),
        "seed": evaluation.plan.seed,
        "measure": evaluation.measure,
        "best": evaluation.best,
        "methods": methods,
        "differences": _records(evaluation.differences),
        "by_scans": _records(evaluation.by_scans),
        "by_setting": [record for sweep in sweeps for record in _records(sweep)],
        "by_transmitters": _records(evaluation.by_transmitters) if transmitters else [],
        "areas": [area._asdict() for area in evaluation.areas],
    }


def _records(table: pd.DataFrame) -> list[dict[str, Any]]:
    return list(json.loads(table.to_json(orient="records", double_precision=4)))
