"""Follows receivers' rooms and radios' positions, so that devices are located with no survey."""

from radiofix_broker.client.capture import BRIDGED
from radiofix_schemas.liveness import condition
from radiofix_site.migrations.old_models import adopt_old_models
from radiofix_site.modelling.positions import follow_positions
from radiofix_site.modelling.receiver_rooms import follow_receiver_rooms
from radiofix_site.plans.reported import place_reported
from radiofix_store.tables import devices, models, receiver_rooms, register
from radiofix_store.tables.receiver_rooms import ReceiverRoom
from radiofix_store.tables.site import DESCRIPTION
from radiofix_worker.pipeline.pipeline import Pipeline
from radiofix_worker.services.base import Service

_TABLES = (receiver_rooms.TABLE, models.ACTIVE, devices.ENROLLED, register.TABLE, DESCRIPTION)


class RoomFollower(Service):
    """It touches the store only after a change, or while a placed radio is in no model."""

    name, seconds = "rooms", 0.5

    def __init__(self, pipeline: Pipeline, part: str = "") -> None:
        super().__init__(pipeline, part)
        self._store = self.site.store
        self._noted: object = None
        self._placed: object = None
        self._followed: object = None

    def run(self) -> None:
        snapshots, now = self.pipeline.snapshots, self.site.clock.wall()
        revisions = [snapshots.revisions.get(table) for table in _TABLES]
        working = {
            name: one.status
            for name, one in self.pipeline.receivers.statuses.of("status/receiver").items()
            if condition(one, now) == "working"
        }
        positions = {name: one.position for name, one in working.items() if one.position}
        if positions and (positions, revisions) != self._placed:
            place_reported(self._store, positions)
            self._placed = positions, revisions
        reported = {
            name: ReceiverRoom(one.room, "name" if one.scanner == BRIDGED else "area")
            for name, one in working.items()
        }
        if reported and (reported, revisions[0]) != self._noted:
            self._store.receiver_rooms.note(reported)
            self._noted = reported, revisions[0]
        if (current := (revisions, self._signs(now))) != self._followed:
            adopt_old_models(self._store)
            follow_receiver_rooms(self._store, snapshots.models.get("heard"))
            follow_positions(self._store, "scan", snapshots.models.get("scan"))
            self._followed = current

    def _signs(self, now: float) -> object:
        """A value that changes when an unused placed radio reports, or a device first scans."""
        snapshot, health = self.pipeline.snapshots.current, self._store.health
        unused = snapshot.site.transmitter_floors().keys() - {
            name for locator in snapshot.locators.values() for name in locator.model.surveyed
        }
        return unused and (unused & health.receivers().keys(), "no_model" in health.drops(now))
