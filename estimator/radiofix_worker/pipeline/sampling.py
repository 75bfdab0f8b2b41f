"""Picks the scans that a site's model is relearnt from."""

import heapq
import random
from collections import deque
from collections.abc import Sequence
from itertools import chain

from msgspec import json

from radiofix_schemas.frames import Kind
from radiofix_store import Store
from radiofix_store.tables.models import KINDS
from radiofix_store.tables.relearning import Sampled
from radiofix_worker.device.steps import Step
from radiofix_worker.device.update import DeviceUpdate
from radiofix_worker.pipeline.run_sampling import RunSampler
from radiofix_worker.pipeline.snapshot import SiteSnapshot

_AT_ONCE = 32  # scans of each kind that a worker stores in one round
_MAX_READINGS = 400  # of a scan, the strongest; a mall's hold about 260
_SPOT = 2.0  # metres; a device at rest only renews the slots of its spot
_PER_SPOT, _PER_ROOM = 4, 32  # slots
_MEMORY = 100  # scans, over which `unknown` is averaged


class Sampler:
    """The main loop offers scans, and another thread stores them."""

    def __init__(self, store: Store) -> None:
        self.unknown = dict.fromkeys(KINDS, 0.0)
        """By kind, the fraction of a recent scan's readings that the model does not know."""
        self._store = store
        self._offered = {kind: deque[tuple[str, Step, bytes]](maxlen=_AT_ONCE) for kind in KINDS}
        self._salts: dict[Kind, bytes] = {}
        self._anchors: dict[Kind | None, set[str]] = {}  # of a model that learns their biases
        self._runs = [RunSampler(store, kind) for kind in KINDS]

    def offer(self, updates: Sequence[DeviceUpdate]) -> None:
        """Take the newest scan of one device of a batch, whichever sent the most."""
        for runs in self._runs:
            runs.offer(updates)
        start = random.randrange(len(updates) or 1)
        for update in chain(updates[start:], updates[:start]):
            for step, location in reversed(update.answers):
                learnt_from = step.range and self._anchors.get(step.kind)
                if step.content or learnt_from or not (step.move_only or step.range):
                    if step.kind and step.gap is not None and not step.old:
                        self._offered[step.kind].append((update.device, step, location))
                    return

    def store(self, snapshot: SiteSnapshot) -> None:
        """Store those offered. Any from before the sample was last emptied are dropped."""
        for runs in self._runs:
            runs.store(snapshot)
        for kind, offered in self._offered.items():
            taken = [offered.popleft() for _ in range(len(offered))]
            salt = self._salts.pop(kind, None)
            locator = snapshot.locators.get(kind)
            ranging = locator.model.ranging if locator else None
            learns = ranging is not None and ranging.map.unsurveyed.any()
            self._anchors[kind] = set(locator.model.anchors if locator and learns else ())
            if not (snapshot.settings.relearn and locator) or locator.model.unsurveyed_rooms:
                continue
            recent = self._store.relearning[kind].recent
            if salt and taken:
                known = set(locator.model.transmitters)
                recent.add([self._sampled(*one, known, snapshot) for one in taken], salt)
            self._salts[kind] = recent.salt()

    def _sampled(
        self, device: str, step: Step, location: bytes, known: set[str], snapshot: SiteSnapshot
    ) -> Sampled:
        """No enrolled tag is kept, and nothing of a scan made elsewhere, such as at home."""
        assert step.kind and isinstance(step.content, dict)  # noqa: S101, PT018 (see `offer`)
        names = step.content.keys() - step.ignored
        names = {name for name in names if name in known or name not in snapshot.enrolled}
        if names & known:
            unknown = len(names - known) / len(names)
            self.unknown[step.kind] += (unknown - self.unknown[step.kind]) / _MEMORY
        kept = (
            heapq.nlargest(_MAX_READINGS, names, step.content.__getitem__) if names & known else ()
        )
        at = json.decode(location)
        spot = at["floor"], at["room"], random.randrange(_PER_ROOM)
        if at["x"] is not None:
            spot = at["floor"], (at["x"] // _SPOT, at["y"] // _SPOT), random.randrange(_PER_SPOT)
        anchors = self._anchors[step.kind]
        ranges = {name: metres for name, metres in (step.range or {}).items() if name in anchors}
        return Sampled(device, repr(spot), {name: step.content[name] for name in kept}, ranges)
