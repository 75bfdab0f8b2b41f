"""Gathers the short runs of scans from which a model of positions calibrates itself."""

import heapq
import time
from collections import Counter, deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from msgspec import json

from radiofix_estimator.constants import SelfCalibration
from radiofix_estimator.core import Scans
from radiofix_estimator.relearning.runs import MAX_GAP, MIN_SCANS, MIN_STEP, RUN_SCANS, Runs
from radiofix_estimator.training.placed import is_placed
from radiofix_schemas.frames import Kind
from radiofix_store import Store
from radiofix_store.tables.relearning import SampledRun
from radiofix_worker.device.steps import Step
from radiofix_worker.device.update import DeviceUpdate
from radiofix_worker.pipeline.snapshot import SiteSnapshot

_FOLLOWED = 64  # devices at a time; another is taken on whenever a run ends
_MAX_RADIOS = 32  # kept for a run: those that it heard most often
_SPOT = 2.0  # metres; a run takes the slot of one that ended in the same square
_PATIENCE, _GAPS = 5.0, 3  # a run ends after a silence of 5 s plus 3 times its last interval


@dataclass
class _Run:
    scans: list[tuple[float, dict[str, float]]] = field(default_factory=list)
    location: bytes = b""
    expires: float = 0.0


class RunSampler:
    """For one kind of model. The main loop offers scans, and another thread does the rest."""

    def __init__(
        self, store: Store, kind: Kind, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self._kind, self._kept, self._clock = kind, store.relearning[kind].runs, clock
        self._offered = deque[tuple[str, Step, bytes]](maxlen=_FOLLOWED * RUN_SCANS)
        self._open: dict[str, _Run] = {}
        self._salt: bytes | None = None  # None while the model has no use for runs

    def offer(self, updates: Sequence[DeviceUpdate]) -> None:
        """Take the scans of the devices that are followed, and of any for which there is room."""
        for update in updates if self._salt else ():
            if update.device in self._open or len(self._open) + len(self._offered) < _FOLLOWED:
                self._offered.extend(
                    (update.device, step, location)
                    for step, location in update.answers
                    if step.kind == self._kind and step.gap is not None and not step.old
                    if step.content
                )

    def store(self, snapshot: SiteSnapshot) -> None:
        """Store the runs that have ended. Any begun before the sample was emptied is dropped."""
        offered = [self._offered.popleft() for _ in range(len(self._offered))]
        locator, before, now = snapshot.locators.get(self._kind), self._salt, self._clock()
        wanted = snapshot.settings.relearn and locator and is_placed(locator.model)
        self._salt = self._kept.salt() if wanted else None
        if not (locator and before) or self._salt != before:
            self._open = {}
            return
        known, ended = {*locator.model.transmitters}, []
        for device, step, location in offered:
            assert isinstance(step.content, dict)  # noqa: S101 (see `offer`)
            run = self._open.setdefault(device, _Run())
            gap = step.t - run.scans[-1][0] if run.scans else MAX_GAP
            if run.scans and not 0 <= gap <= MAX_GAP:
                ended.append((device, self._open.pop(device)))
            elif gap >= MIN_STEP and not step.partial:
                names = (step.content.keys() & known) - step.ignored
                run.scans.append((step.t, {name: step.content[name] for name in names}))
                run.location, run.expires = location, now + min(_PATIENCE + _GAPS * gap, MAX_GAP)
                if len(run.scans) == RUN_SCANS:
                    ended.append((device, self._open.pop(device)))
        silent = [device for device, run in self._open.items() if run.expires < now]
        ended += [(device, self._open.pop(device)) for device in silent]
        self._kept.add([one for each in ended if (one := _sampled(*each))], before)


def _sampled(device: str, run: _Run) -> SampledRun | None:
    """None unless the device moved, so nothing is kept of where one rests."""
    heard = Counter(name for _, rssi in run.scans for name in rssi)
    kept = {*heapq.nlargest(_MAX_RADIOS, sorted(heard), heard.__getitem__)}
    scans = [
        (round(t - run.scans[0][0], 1), {name: rssi[name] for name in rssi.keys() & kept})
        for t, rssi in run.scans
        if not kept.isdisjoint(rssi)
    ]
    if len(scans) < MIN_SCANS or (at := json.decode(run.location))["x"] is None:
        return None
    timed = Scans.from_readings([rssi for _, rssi in scans], time=[t for t, _ in scans])
    if not (Runs.of(timed).moving(SelfCalibration()).lengths >= MIN_SCANS).any():
        return None
    return SampledRun(device, repr((at["floor"], at["x"] // _SPOT, at["y"] // _SPOT)), scans)
