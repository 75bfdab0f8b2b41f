"""Checks that a prior names what a site's models know."""

from collections.abc import Iterable

from radiofix_estimator.core.text import list_names
from radiofix_estimator.model import Model
from radiofix_schemas.errors import RadiofixError
from radiofix_schemas.prior import Prior

MAX_NAMED = 20  # rooms or floors that a refusal offers


def check_priors(priors: Iterable[Prior], *models: Model) -> None:
    """Refuse a room, floor or circle that none of these models has, as it would never apply."""
    rooms = {room for model in models for room in model.rooms}
    rooms |= {("", name) for _, name in rooms}  # as named by a weight for every floor
    floors = {floor for model in models for floor in model.floors}
    for prior in priors if models else ():
        named = {each.floor for each in prior.rooms + prior.places if each.floor}
        if unknown := named - floors:
            raise RadiofixError(f"the survey has no floor named {min(unknown)!r}{_offer(floors)}")
        for each in prior.rooms:
            if (each.floor or "", each.room) not in rooms:
                where = f" on floor {each.floor}" if each.floor else ""
                known = _offer({name for floor, name in rooms if floor == (each.floor or "")})
                raise RadiofixError(f"the survey has no room named {each.room!r}{where}{known}")
        if prior.places and not any(map(_has_coordinates, models)):
            raise RadiofixError("the survey has no x and y, so give weights by room")


def _offer(names: set[str]) -> str:
    return f"; it has {list_names(sorted(names), MAX_NAMED) or 'none'}"


def _has_coordinates(model: Model) -> bool:
    surveyed = len(model.provenance.digests)  # else it was made from positions
    return bool(len(model.provenance.xy) or not surveyed)
