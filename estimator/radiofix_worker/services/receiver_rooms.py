"""Follows the rooms that receivers report, so that tags have rooms before any survey."""

from radiofix_broker.client.capture import BRIDGED
from radiofix_schemas.liveness import condition
from radiofix_site.modelling.receiver_rooms import follow_receiver_rooms
from radiofix_store.tables import devices, models, receiver_rooms
from radiofix_store.tables.receiver_rooms import ReceiverRoom
from radiofix_worker.pipeline.pipeline import Pipeline

_TABLES = (receiver_rooms.TABLE, models.ACTIVE, devices.ENROLLED)


class RoomFollower:
    """Every worker makes the same model, and the first to do so stores it."""

    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline, self._store = pipeline, pipeline.site.store
        self._noted: object = None
        self._followed: object = None

    def run(self) -> None:
        """Do one round. It touches the store only after a change."""
        snapshots, now = self._pipeline.snapshots, self._pipeline.site.clock.wall()
        revisions = [snapshots.revisions.get(table) for table in _TABLES]
        reported = {
            name: ReceiverRoom(one.status.room, "name" if one.status.scanner == BRIDGED else "area")
            for name, one in self._pipeline.receivers.statuses.of("status/receiver").items()
            if condition(one, now) == "working"
        }
        if reported and (reported, revisions[0]) != self._noted:
            self._store.receiver_rooms.note(reported)
            self._noted = reported, revisions[0]
        if revisions != self._followed:
            locator = snapshots.current.locators.get("heard")
            follow_receiver_rooms(self._store, locator.model if locator else None)
            self._followed = revisions
