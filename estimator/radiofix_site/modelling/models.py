"""Loading a site's active models."""

import logging

from radiofix_estimator.model import Model, ModelError
from radiofix_estimator.model.relabelling import Labels, relabelled
from radiofix_estimator.tracking.locator import Locator
from radiofix_schemas.frames import Kind
from radiofix_schemas.site import Site
from radiofix_store import Store
from radiofix_store.backends.base import UnreachableError
from radiofix_store.tables.models import KINDS

log = logging.getLogger(__name__)


class ActiveModels:
    """Loads each model once, and gives it the names that its floors and rooms have now.

    One that cannot be used is passed over for the one before it.
    """

    def __init__(self, store: Store) -> None:
        self.unusable: dict[str, str] = {}
        """By id, why a model was passed over."""
        self.store = store
        self._loaded: dict[Kind, Model] = {}
        self._relabelled: dict[tuple[Kind, bool], tuple[Model, Labels, Model]] = {}

    def get(self, kind: Kind, *, by_id: bool = False) -> Model | None:
        """The model that serves devices of one kind. A worker takes it `by_id`, not by name."""
        if not (stored := self._stored(kind)):
            return None
        labels, known = (
            labels_now(self.store, stored, by_id=by_id),
            self._relabelled.get((kind, by_id)),
        )
        if not known or known[:2] != (stored, labels):
            known = stored, labels, relabelled(stored, labels).stored_as(stored)
            self._relabelled[kind, by_id] = known
        return known[2]

    def all(self, *, by_id: bool = False) -> dict[Kind, Model]:
        """The model of each kind that has one."""
        return {kind: model for kind in KINDS if (model := self.get(kind, by_id=by_id))}

    def portable(self, kind: Kind) -> Model | None:
        """For use elsewhere. If anything in it has been renamed, it has another file and id."""
        stored = self._stored(kind)
        return stored and relabelled(stored, labels_now(self.store, stored))

    def _stored(self, kind: Kind) -> Model | None:
        loaded = self._loaded.get(kind)
        for model_id in self.store.models.activations(kind):
            if loaded and loaded.id == model_id:
                return loaded
            try:
                self._loaded[kind] = loaded = self._load(model_id)
            except UnreachableError:
                raise
            except Exception as error:  # noqa: BLE001 (damage can surface as any error)
                if model_id not in self.unusable:
                    text = "site %s: cannot use model %s, so the one before it serves: %s"
                    log.error(text, self.store.site_name, model_id, error)  # noqa: TRY400
                self.unusable[model_id] = str(error)
            else:
                return loaded
        return None

    def _load(self, model_id: str) -> Model:
        model = Model.from_bytes(self.store.models.file(model_id))
        if model.id != model_id:
            raise ModelError("its file does not match its id")
        warm_locator(model)
        return model


def labels_now(store: Store, model: Model, *, by_id: bool = False) -> Labels:
    """What each label in a stored model's file stands for."""
    ids, register, labels = store.models.ids(model.id) or {}, store.names.get(), {}
    for label, source in model.labels.items():
        floor, room = ids.get(label, label)
        gone = source == "map" and register.is_removed(floor, room)
        place = register.name(floor, None if gone else room, mapped=source == "map")
        floor, room = register.id(*place) if by_id else place
        labels[label] = floor or "", room or ""
    return labels


def warm_locator(model: Model, site: Site | None = None, tracker: str = "bayes") -> Locator:
    """A locator that has tracked two scans, so no live scan fills its caches or finds it broken."""
    locator = Locator(model, site, tracker)
    scan = [dict.fromkeys(model.transmitters[:5], -60.0)]
    locator.step(scan, [1.0], locator.step(scan, [0.0], [None])[1])
    return locator
