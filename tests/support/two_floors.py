"""A house of two floors in virtual time, whose radio leaves no doubt of the room."""

from radiofix_schemas.frames import ScanFrame, SurveyFrame, encode
from radiofix_schemas.site import Site
from radiofix_schemas.topics import parse
from radiofix_site.plans.description import save_site
from radiofix_worker.ingest.fair_queue import Arrival
from radiofix_worker.services.alerts import Alerting
from radiofix_worker.services.receiver_rooms import RoomFollower
from radiofix_worker.services.retained import Retained
from tests.support.hospital import area
from tests.support.stored import NOON
from tests.support.timeline import Timeline

SPOTS = {"kitchen": 3, "hall": 13, "bedroom": 3, "landing": 13}  # x
PLACES = {
    "kitchen": ("1", "Kitchen"),
    "hall": ("1", "Hall"),
    "bedroom": ("2", "Bedroom"),
    "landing": ("2", "Hall"),
}


def rssi(spot, turn=0):
    return {f"at-{one}": (-40.0 if one == spot else -80.0) - turn % 3 for one in SPOTS}


def stop(spot, floor, room, *, mapped=True, kind="scan"):
    """The survey scans of one visit."""
    fields = {"floor": floor, "room": room, "kind": kind, "visit": spot}
    xy = [{"x": SPOTS[spot], "y": 1 + n} if mapped else {} for n in range(4)]
    frames = (
        SurveyFrame(id=f"{spot}-{kind}-{n}", t=NOON + n, rssi=rssi(spot, n), **fields, **at)
        for n, at in enumerate(xy)
    )
    return [("surveyor", frame) for frame in frames]


def draw(store, *floors):
    """Each floor is its name, the rooms drawn on its west end, and the receivers placed on it."""
    described = [
        {
            "name": name,
            "rooms": [area(room, 0, 0, 6, 6) for room in rooms],
            "transmitters": [{"id": f"at-{spot}", "x": SPOTS[spot], "y": 3} for spot in placed],
        }
        for name, rooms, placed in floors
    ]
    save_site(store, Site(floors=described), {})


class House(Timeline):
    """Its worker has the store's own models."""

    def __init__(self, store):
        self.cleared = []
        super().__init__(store)
        self.receivers.statuses = self
        self._services = [kind(self.pipeline) for kind in (RoomFollower, Retained, Alerting)]

    def of(self, channel):
        """No receiver has a status."""
        return {}

    def publish(self, message, on_done=None):
        if not message.payload:
            self.cleared.append(message.topic)
        return not message.payload or super().publish(message, on_done)

    def follow_settings(self):
        self.pipeline.snapshots.refresh()

    def settle(self):
        """Let the worker notice what has changed. Give the text of each new alert."""
        self.alerts.clear()
        for service in self._services:
            self.follow_settings()
            service.run()
        self._loop()
        return [("+" if one["type"] == "fired" else "-") + one["text"] for one in self.alerts]

    def be(self, spot, device="pump", seconds=30, *, tag=False):
        """Give the floor and room of its last location."""
        self.follow_settings()
        for turn in range(seconds // 2):
            if tag:
                self.hear(rssi(spot, turn), self.pipeline.snapshots.current.enrolled[device])
            else:
                frame = encode(ScanFrame(t=NOON + self.now, rssi=rssi(spot, turn)))
                source = parse(f"radiofix/{self.store.site_name}/scan/{device}")
                self.run(*self.pipeline.decode([Arrival(source, frame, 0, self.now)]).popitem())
            self.wait(2)
        return self.answers[-1]["floor"], self.answers[-1]["room"]

    def rooms_in_history(self, device=None):
        return [(one.floor, one.zone) for one in self.store.history.stays(device)]
