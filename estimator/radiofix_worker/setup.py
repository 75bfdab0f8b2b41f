"""What a worker holds of a site in memory, and reloading it when the store changes."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from radiofix_estimator.model import Model
from radiofix_estimator.tracking.locator import Locator
from radiofix_schemas.frames import Kind
from radiofix_schemas.prior import Prior
from radiofix_schemas.site import Site
from radiofix_store import Store
from radiofix_store.backend import UnreachableError
from radiofix_store.devices import ENROLLED, PRIORS
from radiofix_store.models import ACTIVE, KINDS
from radiofix_store.site import DESCRIPTION
from radiofix_worker.shared_fixes import SharedFixes

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Setup:
    """Replaced whole, so a batch sees one version throughout."""

    site: Site = field(default_factory=Site)
    shared: SharedFixes = field(default_factory=lambda: SharedFixes(Site()))
    locators: Mapping[Kind, Locator] = field(default_factory=dict)
    enrolled: Mapping[str, str] = field(default_factory=dict)  # device by address
    enrolled_devices: frozenset[str] = frozenset()
    priors: Mapping[str, Prior] = field(default_factory=dict)

    def model_ids(self) -> dict[str, str]:
        """The id of the model in use, by kind."""
        return {kind: locator.model.id for kind, locator in self.locators.items()}

    def zones(self) -> set[tuple[str | None, str]]:
        """The floor and name of every room and zone, drawn or surveyed."""
        drawn = {(f.name, area.name) for f in self.site.floors for area in (*f.rooms, *f.zones)}
        rooms = (room for locator in self.locators.values() for room in locator.model.rooms)
        return {*drawn, *((floor or None, name) for floor, name in rooms if name)}


class SetupLoader:
    """Keeps what it has when the store is wiped, or when a model in it is damaged."""

    def __init__(self, store: Store, tracker: str) -> None:
        self.current = Setup()
        self._store, self._tracker = store, tracker
        self._revisions: dict[str, bytes] = {}

    def refresh(self) -> None:
        """Load whatever has changed."""
        store, setup, revisions = self._store, self.current, self._store.revisions()
        changed = {table for table, now in revisions.items() if self._revisions.get(table) != now}
        if DESCRIPTION in changed:
            site = store.site.get()
            setup = replace(setup, site=site, shared=SharedFixes(site))
        if changed & {DESCRIPTION, ACTIVE}:
            locators = {kind: self._locator(kind, setup.site) for kind in KINDS}
            setup = replace(setup, locators={kind: one for kind, one in locators.items() if one})
        if ENROLLED in changed:
            names = store.enrolment.names()
            setup = replace(setup, enrolled=names, enrolled_devices=frozenset(names.values()))
        if PRIORS in changed:
            setup = replace(setup, priors=store.priors.all())
        for kind, model_id in setup.model_ids().items() - self.current.model_ids().items():
            log.info("site %s: using model %s (%s)", store.site_name, model_id, kind)
        self.current, self._revisions = setup, revisions

    def _locator(self, kind: Kind, site: Site) -> Locator | None:
        running = self.current.locators.get(kind)
        for model_id in self._store.models.activations(kind):
            if running and running.model.id == model_id:
                break
            try:
                return self._warmed(self._model(model_id), site)
            except UnreachableError:
                raise
            except Exception as error:  # noqa: BLE001 (damage can surface as any error)
                log.error(  # noqa: TRY400
                    "site %s: cannot use model %s, so the one before it serves: %s",
                    self._store.site_name,
                    model_id,
                    error,
                )
        if running and site != self.current.site:
            return self._warmed(running.model, site)
        return running

    def _model(self, model_id: str) -> Model:
        model = Model.from_bytes(self._store.models.file(model_id))
        if model.id != model_id:
            raise ValueError("its file does not match its id")
        return model

    def _warmed(self, model: Model, site: Site) -> Locator:
        """A locator that has run, so no live scan waits for compiling or meets its faults."""
        locator = Locator(model, site, self._tracker)
        scan = [dict.fromkeys(model.transmitters[:5], -60.0)]
        locator.step(scan, [1.0], locator.step(scan, [0.0], [None])[1])
        return locator
