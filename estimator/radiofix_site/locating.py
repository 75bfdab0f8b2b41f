"""Locating scans on request: each by itself, or as a device's, for a worker to track."""

from collections.abc import Sequence
from hashlib import blake2s
from typing import NamedTuple, TypeVar

from radiofix_estimator.core.scans import Scans
from radiofix_estimator.tracking.locator import Locator
from radiofix_schemas.earth import Earth
from radiofix_schemas.errors import RadiofixError
from radiofix_schemas.frames import Scan, ScanFrame
from radiofix_site import locations
from radiofix_site.modelling.models import ActiveModels
from radiofix_store import Store
from radiofix_store.following import Following
from radiofix_store.formats import unpack_device_state
from radiofix_store.names.labels import name_json, relabel_site
from radiofix_store.names.register import Register
from radiofix_store.tables.devices import ENROLLED
from radiofix_store.tables.models import ACTIVE
from radiofix_store.tables.register import TABLE as REGISTER
from radiofix_store.tables.site import DESCRIPTION

Posted = TypeVar("Posted", bound=ScanFrame)


class NotLocatingError(RadiofixError):
    """The site cannot answer a scan now, through no fault of the scan."""


class Answer(NamedTuple):
    """Where one scan alone was made."""

    location: bytes  # as a worker publishes it, with "" as its device
    known: int  # how many of its transmitters the model has


class Sender(NamedTuple):
    """The device that a name stands for."""

    device: str  # its name today
    names: list[str]  # that it may publish under, the oldest first
    is_tag: bool
    boot: str | None  # of whatever moved it last; "" if that gave none, and None if nothing has


class _Loaded(NamedTuple):
    locator: Locator
    transmitters: frozenset[str]
    register: Register
    earth: Earth | None


class SingleScans:
    """Locates as `radiofix locate` does, with the site as it is now. It writes nothing.

    Like a worker it runs on ids, and names each answer.
    """

    def __init__(self, models: ActiveModels) -> None:
        self._models = models
        self._loaded = Following(models.store, (ACTIVE, DESCRIPTION, REGISTER), self._load)

    def locate(self, scans: Sequence[Scan]) -> list[Answer]:
        """Moves are left out, since there is no track to move."""
        locator, transmitters, register, earth = self._loaded.get()
        batch = Scans.from_readings([scan.levels for scan in scans])
        fixes = locator.locate(batch.with_ranges([scan.range for scan in scans]))
        answers = []
        for scan, fix in zip(scans, fixes, strict=True):
            location = locations.located("", scan.t, 0, fix, locator.model.id, earth, None)
            known = len(transmitters.intersection(scan.levels))
            answers.append(Answer(name_json(location, register), known))
        return answers

    def _load(self) -> _Loaded:
        store = self._models.store
        with store.names.pinned() as register:
            if not (model := self._models.get("scan", by_id=True)):
                raise _no_model(store)
            site = relabel_site(store.site.get(), register.id)
        return _Loaded(Locator(model, site), frozenset(model.transmitters), register, site.earth)


class Senders:
    """Tells whose track a scan would move."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._loaded = Following(store, (ACTIVE, ENROLLED, REGISTER), self._load)

    def named(self, names: Sequence[str]) -> list[Sender]:
        """A name counts as it would in a topic, so it may be one that the device had before."""
        register, tags = self._loaded.get()
        ids = [*map(register.sender, names)]
        devices, states = map(register.devices.name, ids), self._store.tracks.table.read(ids)
        return [
            Sender(device, register.sends_as(device), device in tags, _boot(state))
            for device, state in zip(devices, states, strict=True)
        ]

    def _load(self) -> tuple[Register, frozenset[str]]:
        store = self._store
        if not store.models.active("scan"):
            raise _no_model(store)
        with store.names.pinned() as register:
            return register, frozenset(store.enrolment.names().values())


def as_sent_by(caller: str, frame: Posted, sender: Sender) -> Posted | None:
    """The frame, marked as this caller's. None if something else has located the device.

    An answer tells where the device has been, and the worker keeps the `boot` of its last scan.
    """
    mark = _digest(caller)
    if sender.boot is not None and not sender.boot.startswith(mark):
        return None
    seq = None if frame.boot is None else frame.seq  # or it would seem never to restart
    return frame.model_copy(update={"boot": mark + _digest(str(frame.boot)), "seq": seq})


def _digest(text: str) -> str:
    return blake2s(text.encode(), digest_size=8).hexdigest()


def _boot(stored: bytes | None) -> str | None:
    if not stored:
        return None
    state = unpack_device_state(stored)
    return "" if state.presence.is_tag else str(state.ordering.boot or "")


def _no_model(store: Store) -> NotLocatingError:
    active = store.models.active_ids()
    if "scan" in active:
        return NotLocatingError("the site's model cannot be used; Health says why")
    if active:
        return NotLocatingError(
            "the site's only model is of tags that receivers hear;"
            " a scan needs one of the transmitters that devices hear"
        )
    return NotLocatingError("the site has no model yet; survey it, or place its transmitters")
