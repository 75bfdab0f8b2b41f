"""Telling a site which of its transmitters or receivers have been replaced."""

from collections.abc import Sequence

from radiofix_estimator.model import Model
from radiofix_estimator.relearning.replacing import columns_by_id, with_replacements
from radiofix_schemas.errors import RadiofixError
from radiofix_schemas.frames import Kind
from radiofix_site.modelling.models import ActiveModels
from radiofix_store import Store


def replace_transmitters(
    store: Store, pairs: Sequence[tuple[str, str]], kind: Kind | None = None
) -> Model | None:
    """Update the active model that knows the old ids. None if it is so already."""
    models = [one for of, one in ActiveModels(store).all().items() if kind in (None, of)]
    if not models:
        raise RadiofixError(f"site {store.site_name} has no active model", hint="check --site")
    knowing = [model for model in models if pairs[0][0] in columns_by_id(model)]
    if len(knowing) > 1:
        raise RadiofixError(f"both active models know {pairs[0][0]}", hint="pass --kind")
    model = (knowing or models)[0]
    if not (update := with_replacements(model, pairs)):
        return None
    if not store.models.push_update(update, model.id):
        raise RadiofixError("the active model changed meanwhile", hint="run this again")
    store.relearning[model.kind].clear()  # its scans of the old ids would undo this
    rooms = store.receiver_rooms.all() if model.kind == "heard" else {}
    for old, new in pairs:
        if old in rooms:
            if new not in rooms:
                store.receiver_rooms.put(new, rooms[old].room)
            store.receiver_rooms.reset(old)
    return update
