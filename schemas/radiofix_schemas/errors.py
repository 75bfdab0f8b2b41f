"""The error that every part raises for a person to read."""

import difflib
import heapq
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, get_args

from pydantic import BaseModel, ValidationError

Fault = Mapping[str, Any]
"""One of the errors in a ValidationError."""

_EXTRA = "extra_forbidden"
_WORDS = {  # by the type of pydantic's error, less any `_type` or `_parsing`
    "missing": "is missing",
    "bool": "must be true or false",
    "float": "must be a number",
    "string": "must be text",
    "string_pattern_mismatch": "is not in the right form",
    **dict.fromkeys(["int", "int_from_float"], "must be a whole number"),
    **dict.fromkeys(["list", "tuple", "set", "frozen_set"], "must be a list"),
    **dict.fromkeys(["dict", "model", "model_attributes", "dataclass"], "must be an object"),
}
_PHRASES = {
    r",? (unable to parse|after validation).*": "",
    r"^\w+ should ": "must ",
    r"greater than or equal to": "at least",
    r"less than or equal to": "at most",
    r"^must have at least 1 \w+$": "must not be empty",
}
_A_TYPE = re.compile(r"[a-z-]+\[.*\]|constrained-\w+")  # by which pydantic names a union's member
_MOST_LISTED = 8  # names that a refusal lists when none is near
_MOST_COMPARED = 50  # names that difflib is given: it takes seconds over 100,000
_LONGEST_SHOWN = 100  # characters of a name that was not found


class RadiofixError(Exception):
    """An error that the user can fix. Its text says what is wrong, where, and what to do.

    `hint` holds advice that names commands or options, and is shown on the command line only.
    """

    def __init__(self, message: str, *, hint: str = "") -> None:
        super().__init__(message)
        self.hint = hint


class UnknownNameError(RadiofixError):
    """Something was asked for by a name that nothing has."""


def unknown(what: str, name: str, known: Iterable[str], *, hint: str = "") -> UnknownNameError:
    """The error for a `what` that is not among those `known`, with the name that may be meant."""
    names = set(known)
    text = f'no such {what} "{name[:_LONGEST_SHOWN]}"'
    if (near := near_match(name, names)) is not None:
        text += f'; did you mean "{near}"?'
    elif 0 < len(names) <= _MOST_LISTED:
        listed = ", ".join(f'"{each}"' for each in sorted(names))
        text += f"; there {'is only' if len(names) == 1 else 'are'} {listed}"
    return UnknownNameError(text, hint=hint)


def near_match(name: str, known: Iterable[str]) -> str | None:
    """The known name that is most like `name`, whatever its case, if any is much like it."""
    wanted = name[:_LONGEST_SHOWN].strip().casefold()
    folded = {each.casefold(): each for each in sorted(known) if each != name}
    if wanted in folded:
        return folded[wanted]
    pairs = {wanted[i : i + 2] for i in range(len(wanted) - 1)}
    likeliest = heapq.nlargest(
        _MOST_COMPARED,
        folded,
        key=lambda each: (sum(pair in each for pair in pairs), -abs(len(each) - len(wanted))),
    )
    return next((folded[each] for each in difflib.get_close_matches(wanted, likeliest, 1)), None)


def first_fault(error: ValidationError) -> str:
    """One line on the first thing wrong with a document, such as `floors.0.name: ...`."""
    fault = likeliest_cause(error.errors(include_url=False, include_input=False))
    where = ".".join(str(part) for part in fault["loc"] if not _A_TYPE.fullmatch(str(part)))
    what = plainly(fault, error.title)
    return f"{where[:200]}: {what}" if where else what


def likeliest_cause(faults: Sequence[Fault]) -> Fault:
    """The first, unless that is a missing field, and a misspelt one stands beside it."""
    first = faults[0]
    beside = (
        one for one in faults if one["type"] == _EXTRA and one["loc"][:-1] == first["loc"][:-1]
    )
    return next(beside, first) if first["type"] == "missing" else first


def plainly(fault: Fault, model: object = None) -> str:
    """One of pydantic's errors as what to say after a field's name, such as `must be a number`.

    With the `model` that was asked for, or its name, an unknown field gets its near match.
    """
    kind, message = fault["type"], str(fault["msg"])
    if kind == "value_error":  # our own text
        return message.removeprefix("Value error, ")
    if kind == _EXTRA:
        near = near_match(str(fault["loc"][-1]), _fields_at(model, fault["loc"][:-1]))
        return "is not a known field" + (f'; did you mean "{near}"?' if near else "")
    if kind == "json_invalid":
        return f"this is not JSON ({message.partition(': ')[2]})".removesuffix(" ()")
    if kind in ("union_tag_invalid", "union_tag_not_found"):
        tags = fault["ctx"].get("expected_tags")
        key = fault["ctx"]["discriminator"].strip("'")
        return f"its {key} must be one of {tags}" if tags else f"its {key} is missing"
    if words := _WORDS.get(kind) or _WORDS.get(re.sub(r"_(type|parsing)$", "", kind)):
        return words
    for theirs, ours in _PHRASES.items():
        message = re.sub(theirs, ours, message)
    return message


def _fields_at(model: object, path: Sequence[object]) -> set[str]:
    """The names of the fields of whatever a path leads to in a model."""
    models = _named(model, BaseModel) if isinstance(model, str) else _within(model)
    for part in map(str, path):  # one that is no field is an index, a key or a member of a union
        fields = [one.model_fields[part] for one in models if part in one.model_fields]
        models = [inner for field in fields for inner in _within(field.annotation)] or models
    return {field.alias or name for one in models for name, field in one.model_fields.items()}


def _named(name: str, base: type[BaseModel]) -> list[type[BaseModel]]:
    """An error holds only the name of its model."""
    below = [one for kind in base.__subclasses__() for one in _named(name, kind)]
    return [base, *below] if base.__name__ == name else below


def _within(annotation: object) -> list[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return [annotation]
    return [model for part in get_args(annotation) for model in _within(part)]
