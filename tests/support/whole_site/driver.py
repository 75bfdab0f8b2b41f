"""A whole site in virtual time, worked through its use cases. It knows things only by name."""

from contextlib import ExitStack
from unittest.mock import Mock, patch

from radiofix_dashboard.api.alerts import save_rule
from radiofix_dashboard.api.devices import forget_device, list_devices
from radiofix_schemas.frames import HeardFrame, ScanFrame
from radiofix_schemas.groups import Description
from radiofix_site.alerts.rules import save_rules
from radiofix_site.devices.enrolment import enrol, unenrol
from radiofix_site.devices.renaming import rename_device
from radiofix_site.modelling.fitting import refit
from radiofix_site.plans import renaming
from radiofix_site.plans.description import save_site
from radiofix_site.restoring import restore
from radiofix_site.settings import change_settings
from radiofix_site.tokens import Tokens
from radiofix_store import open_store
from radiofix_store.backup.file import write_backup
from tests.support.stored import NOON
from tests.support.whole_site import building
from tests.support.whole_site.worker import Broker, Worker

START = NOON - 200  # so that a short run spans two hours of usage
TOKEN_SOURCE = "sightings"


class Driver:
    """Use cases read the time of day themselves, so `time.time` is replaced while it is open."""

    def __init__(self, url, folder):
        self.now, self.broker, self.worker = START - 20, Broker(), None
        self._url, self._backup, self._held = url, folder / "site.backup", ExitStack()
        self._held.enter_context(patch("time.time", lambda: self.now))
        self._held.enter_context(patch("time.sleep", lambda _: self.let_worker_reload()))
        self.open_store()
        save_site(self.store, building.description(), {})

    def open_store(self):
        self.store = open_store(self._url)
        self._tokens = Tokens(self.store)
        self._dashboard = Mock(store=self.store)  # its jobs and its feed play no part

    def close(self):
        with self._held, self.store:
            if self.worker:
                self.stop_worker(killed=True)

    def wait(self, seconds):
        self.now += seconds

    def start_worker(self):
        self.worker = Worker(self._url, self.broker)

    def stop_worker(self, *, killed):
        worker, self.worker = self.worker, None
        worker.stop(killed=killed)

    def send(self, scanning, tags):
        """The frames of one moment, given each sender's spot and each tag address's."""
        t, turn = self.now, round(self.now)
        frames = [
            (("scan", name), ScanFrame(t=t, rssi=building.rssi(spot, turn)))
            for name, spot in scanning.items()
        ]
        levels = {address: building.rssi(spot, turn) for address, spot in tags.items()}
        for radio in building.RADIOS:
            heard = {address: own[radio] for address, own in levels.items()}
            frames.append((("heard", radio), HeardFrame(t=t, rssi=heard, others=5)))
        self.worker.receive(frames)

    def survey(self, device, kind, spot, floor, room, *, coordinates):
        frames = building.stop(spot, kind, self.now, floor, room, coordinates=coordinates)
        self.store.surveys.add((device, frame) for frame in frames)
        return frames[0].visit

    def remove_visit(self, visit):
        assert self.store.surveys.remove(visit)

    def fit(self, kind, method, *, force):
        return refit(self.store, kind, method=method, force=force)

    def roll_back(self, kind):
        self.store.models.rollback(kind)

    def rename_floor(self, old, new):
        renaming.rename_floor(self.store, old, new)

    def rename_room(self, floor, old, new):
        renaming.rename_room(self.store, floor, old, new)

    def rename_device(self, old, new):
        rename_device(self.store, old, new)

    def enrol(self, name, address, groups):
        enrol(self.store, [(name, address)], {name: Description(groups=groups)})

    def unenrol(self, name, addresses):
        unenrol(self.store, name, addresses)

    def forget(self, name):
        forget_device(name, self._dashboard)

    def save_rule(self, rule, replacing=None):
        save_rule(rule, self._dashboard, replacing)

    def remove_rule(self, name):
        save_rules(self.store, [], remove=[name])

    def set(self, name, value, device=None):
        change_settings(self.store, {name: value}, device)

    def issue_token(self, name):
        return self._tokens.issue(name, TOKEN_SOURCE)

    def revoke_token(self, name):
        self._tokens.revoke(name)

    def holder(self, token):
        return self._tokens.holder(TOKEN_SOURCE, token)

    def back_up(self):
        write_backup(self.store, self._backup, force=True)

    def restore(self, *, replace=True):
        restore(self.store, self._backup, replace=replace)

    def devices(self):
        return list_devices(self._dashboard)

    def let_worker_reload(self):
        """That is what `forget` sleeps for."""
        if self.worker:
            self.worker.reload()
