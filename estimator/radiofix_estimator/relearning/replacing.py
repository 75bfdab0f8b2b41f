"""Replacements that someone knows of."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from radiofix_estimator.model import Model
from radiofix_estimator.relearning.assignment import Assignment
from radiofix_estimator.relearning.changes import with_reasons
from radiofix_estimator.relearning.new_maps import without_unused_maps
from radiofix_schemas.changes import Change
from radiofix_schemas.errors import RadiofixError, unknown


def columns_by_id(model: Model) -> dict[str, int]:
    """The map of each id that has one, or that had one of the survey's."""
    first = {name: column for column, name in enumerate(model.surveyed)}
    former = {name: first[old] for name, old in model.repairs.former.items() if old in first}
    return first | former | {name: column for column, name in enumerate(model.transmitters) if name}


def with_replacements(model: Model, pairs: Sequence[tuple[str, str]]) -> Model | None:
    """The model with each old id's map given to the new one, all at once, so two can swap.

    None if it is so already.
    """
    columns = columns_by_id(model)
    wanted = _followed(pairs, columns)
    given = {columns[old]: new for old, new in wanted.items()}
    if len(given) < len(wanted):
        raise RadiofixError("two of the old ids had the same map, one after the other: name one")
    for column, name in enumerate(model.surveyed):
        if name == model.transmitters[column] and name in given.values() and column not in given:
            raise RadiofixError(
                f"{name} has a map of its own in the survey",
                hint="if it has moved, say also which id has taken its place; or survey again",
            )
    changes = [
        Change(new, "replaced", f"takes the place of {old}, as was declared", held)
        for old, new in wanted.items()
        if (held := model.transmitters[columns[old]]) != new
    ]
    if not changes:
        return None
    before = Assignment.of(model, wanted.values())
    given = {column: new for column, new in given.items() if model.transmitters[column] != new}
    after = before.without(np.isin(before.maps, [*given]) | np.isin(before.ids, [*given.values()]))
    maps = after.maps.copy()
    maps[[before.ids.index(new) for new in given.values()]] = [*given]
    updated = without_unused_maps(replace(after, maps=maps).applied())
    declared = tuple(sorted({*updated.repairs.declared, *wanted.values()}))
    updated = replace(updated, repairs=replace(updated.repairs, declared=declared))
    return with_reasons(updated, changes, "Declared with `radiofix transmitter replace`.")


def _followed(pairs: Sequence[tuple[str, str]], known: Mapping[str, int]) -> dict[str, str]:
    """The last new id by the first old one, where a new id was itself replaced in a later pair."""
    first_of: dict[str, str] = {}
    wanted: dict[str, str] = {}
    for old, new in dict.fromkeys(pairs):
        if old == new:
            raise RadiofixError(f"{old} cannot replace itself")
        if old in known and old in wanted:
            raise RadiofixError(f"{old} is replaced twice, by {wanted[old]} and by {new}")
        first = old if old in known else first_of.pop(old, None)
        if first is None:
            raise unknown("transmitter", old, known, hint="give the old id first")
        wanted[first], first_of[new] = new, first
    for new, count in Counter(wanted.values()).items():
        if count > 1:
            raise RadiofixError(f"{new} is to replace {count} ids, and can replace only one")
    return wanted
