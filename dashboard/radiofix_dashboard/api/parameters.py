"""Refusing query parameters that a route would pass over."""

from typing import get_args, get_origin

from fastapi import HTTPException, Request
from fastapi.dependencies.utils import get_flat_params
from fastapi.params import Query

from radiofix_schemas.errors import unknown


async def known_parameters(request: Request) -> None:
    """Refuse one that the route does not have, and two values for one that takes one."""
    if not (given := request.query_params):
        return
    route = request.scope["route"]
    fields = get_flat_params(route.dependant)
    known = {one.alias: one.field_info for one in fields if isinstance(one.field_info, Query)}
    for name in sorted(given):
        if name not in known:
            raise HTTPException(422, str(unknown("parameter", name, known)))
        if len(set(given.getlist(name))) > 1 and not _is_list(known[name].annotation):
            raise HTTPException(422, f"{name} takes one value, but was given several")


def _is_list(annotation: object) -> bool:
    return get_origin(annotation) in (list, set, tuple) or any(map(_is_list, get_args(annotation)))
