"""What a worker holds of a site in memory, and reloading it when the store changes."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from radiofix_estimator.tracking.locator import Locator
from radiofix_schemas.frames import Kind
from radiofix_schemas.prior import Prior
from radiofix_schemas.site import Site
from radiofix_schemas.webhooks import Webhook
from radiofix_site.modelling.models import ActiveModels, warm_locator
from radiofix_store import Store
from radiofix_store.names.labels import locating_prior, relabel_site
from radiofix_store.names.register import Register
from radiofix_store.tables import settings, webhooks
from radiofix_store.tables.alerts import RULES
from radiofix_store.tables.devices import ENROLLED, FACTS, PRIORS
from radiofix_store.tables.models import ACTIVE
from radiofix_store.tables.register import TABLE as REGISTER
from radiofix_store.tables.settings import SiteSettings
from radiofix_store.tables.site import DESCRIPTION
from radiofix_worker.device.shared_fixes import SharedFixZones

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class SiteSnapshot:
    """Replaced whole, so a batch sees one version throughout.

    Floors, rooms and devices are given by id, and `register` has their names.
    """

    register: Register = field(default_factory=Register)
    site: Site = field(default_factory=Site)
    shared_fix_zones: SharedFixZones = field(default_factory=lambda: SharedFixZones(Site()))
    locators: Mapping[Kind, Locator] = field(default_factory=dict)
    enrolled: Mapping[str, str] = field(default_factory=dict)  # device by address
    enrolled_devices: frozenset[str] = frozenset()
    assets: frozenset[str] = frozenset()  # devices that are not people
    priors: Mapping[str, Prior] = field(default_factory=dict)
    settings: SiteSettings = field(default_factory=SiteSettings)
    away_seconds: Mapping[str, float] = field(default_factory=dict)  # by device
    webhooks: Sequence[Webhook] = ()
    has_alerts: bool = False  # the site has had a rule or a webhook

    def model_ids(self) -> dict[str, str]:
        """The id of the model in use, by kind."""
        return {kind: locator.model.id for kind, locator in self.locators.items()}

    @cached_property
    def zones(self) -> set[tuple[str | None, str]]:
        """The floor and name of every drawn zone."""
        return {(floor.name, zone.name) for floor in self.site.floors for zone in floor.zones}

    @cached_property
    def rooms(self) -> set[tuple[str | None, str]]:
        """The floor and name of every room, drawn or in a model."""
        drawn = {(floor.name, room.name) for floor in self.site.floors for room in floor.rooms}
        rooms = (room for locator in self.locators.values() for room in locator.model.rooms)
        return {*drawn, *((floor or None, name) for floor, name in rooms if name)}


class SnapshotLoader:
    """Reloads the snapshot when the store changes. Models and settings survive a wiped store."""

    def __init__(self, store: Store) -> None:
        self.current = SiteSnapshot()
        self._store, self.models = store, ActiveModels(store)
        self._stored_settings: dict[str, object] = {}
        self.revisions: dict[str, bytes] = {}

    def refresh(self) -> None:
        """Load whatever has changed."""
        revisions = self._store.revisions()
        changed = {table for table, now in revisions.items() if self.revisions.get(table) != now}
        if REGISTER in changed:
            with self._store.names.pinned() as register:
                return self._load(replace(self.current, register=register), revisions, {*revisions})
        return self._load(self.current, revisions, changed)

    def _load(self, new: SiteSnapshot, revisions: dict[str, bytes], changed: set[str]) -> None:
        store, register = self._store, new.register
        if ACTIVE in self.revisions and ACTIVE not in revisions:
            log.error(
                "site %s: the store has been wiped; `radiofix restore` brings it back",
                store.site_name,
            )
        if settings.TABLE in changed:
            own = store.site_settings
            self._stored_settings = own.stored()
            away = {register.devices.id(name): one for name, one in own.away_seconds().items()}
            new = replace(new, settings=own.get(), away_seconds=away)
        elif settings.TABLE not in revisions:
            store.site_settings.fill_in(self._stored_settings)
        tracker = new.settings.tracker
        if DESCRIPTION in changed:
            site = relabel_site(store.site.get(), register.id)
            new = replace(new, site=site, shared_fix_zones=SharedFixZones(site, register))
        elif REGISTER in changed:
            new = replace(new, shared_fix_zones=SharedFixZones(new.site, register))
        if changed & {DESCRIPTION, ACTIVE} or tracker != self.current.settings.tracker:
            same = (new.site, tracker) == (self.current.site, self.current.settings.tracker)
            running = {kind: locator.model for kind, locator in new.locators.items()}
            locators = {
                kind: new.locators[kind]
                if same and one is running.get(kind)
                else warm_locator(one, new.site, tracker)
                for kind, one in (running | self.models.all(by_id=True)).items()
            }
            new = replace(new, locators=locators)
        new = self._with_devices(new, changed)
        for kind, model_id in new.model_ids().items() - self.current.model_ids().items():
            log.info("site %s: using model %s (%s)", store.site_name, model_id, kind)
        self.current, self.revisions = new, revisions

    def _with_devices(self, new: SiteSnapshot, changed: set[str]) -> SiteSnapshot:
        store, device_id = self._store, new.register.devices.id
        if ENROLLED in changed:
            names = {at: device_id(name) for at, name in store.enrolment.names().items()}
            new = replace(new, enrolled=names, enrolled_devices=frozenset(names.values()))
        if FACTS in changed:
            new = replace(new, assets=frozenset(map(device_id, store.device_facts.assets())))
        if changed & {RULES, webhooks.TABLE}:
            new = replace(new, webhooks=store.webhooks.all(), has_alerts=True)
        if changed & {PRIORS, ACTIVE}:
            models = (locator.model for locator in new.locators.values())
            floors = {new.register.floors.name(at) for m in models for at, _ in m.rooms}
            priors = {
                device_id(name): locating_prior(prior, new.register, floors)
                for name, prior in store.priors.all().items()
            }
            new = replace(new, priors=priors)
        return new
