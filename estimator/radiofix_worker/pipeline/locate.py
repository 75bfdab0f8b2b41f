"""Locates and tracks every step of a batch, with one call to a Locator for many devices."""

from collections.abc import Collection, Sequence
from typing import Any

from radiofix_schemas.frames import FixFrame, Kind
from radiofix_worker.device.steps import Step, Tracked
from radiofix_worker.pipeline.snapshot import SiteSnapshot


def locate_and_track(
    devices: Sequence[Tracked], snapshot: SiteSnapshot, offline: Collection[str]
) -> None:
    """Work in rounds: every device's next scan at once, then every one after that, and so on."""
    waiting = [(device, iter(device.steps)) for device in devices]
    while waiting:
        located: dict[tuple[Kind, frozenset[str]], list[tuple[Tracked, Step]]] = {}
        busy = []
        for device, steps in waiting:
            for step in steps:
                if step.gap is None:
                    device.answer_late(step)
                elif isinstance(step.content, FixFrame):
                    fix = snapshot.shared_fix_zones.fix(step.content, device.zones())
                    device.answer(step, fix, None, snapshot.site.earth)
                elif step.kind and step.kind in snapshot.locators:
                    ignored = step.ignored
                    if step.partial:
                        everyone = snapshot.locators[step.kind].model.transmitters
                        ignored |= {name for name in everyone if name not in step.content}
                    located.setdefault((step.kind, ignored), []).append((device, step))
                    busy.append((device, steps))
                    break
        for (kind, ignored), pairs in located.items():
            _locate(pairs, kind, snapshot, ignored.union(offline) if kind == "heard" else ())
        waiting = busy


def _locate(
    pairs: list[tuple[Tracked, Any]], kind: Kind, snapshot: SiteSnapshot, offline: Collection[str]
) -> None:
    locator, priors = snapshot.locators[kind], snapshot.priors
    fixes, tracks = locator.step(
        [_evidence(step) for _, step in pairs],
        [step.gap for _, step in pairs],
        [device.track for device, _ in pairs],
        offline=offline,
        priors=[priors.get(device.device) for device, _ in pairs] if priors else None,
    )
    model, earth = locator.model.id, snapshot.site.earth
    for (device, step), fix, track in zip(pairs, fixes, tracks, strict=True):
        device.track = track
        device.answer(step, fix, model, earth)


def _evidence(step: Any) -> dict[str, float]:  # noqa: ANN401
    rssi: dict[str, float] = step.content
    return {name: rssi[name] for name in rssi.keys() - step.ignored} if step.ignored else rssi
