"""Saying what is wrong with a request, in words for the person at the page."""

from fastapi import Request
from fastapi.exceptions import RequestValidationError
from pydantic import ValidationError

from radiofix_schemas.errors import likeliest_cause, plainly

_PARTS_OF_A_REQUEST = ("body", "query", "path")


def in_words(request: Request, error: ValidationError | RequestValidationError) -> str:
    """The first of pydantic's errors, as `name must have at most 64 characters`."""
    fault, body = likeliest_cause(error.errors()), request.scope["route"].body_field
    asked_for = body and body.field_info.annotation
    text = plainly(fault, error.title if isinstance(error, ValidationError) else asked_for)
    if fault["type"] in ("value_error", "json_invalid"):  # these are whole sentences
        return text
    names = [part for part in fault["loc"] if isinstance(part, str) and "[" not in part]
    field = next((n for n in reversed(names) if n not in _PARTS_OF_A_REQUEST), "the request")[:64]
    return f"{field if fault['type'] == 'extra_forbidden' else field.replace('_', ' ')} {text}"
