"""Locates and tracks every step of a batch, with one call to a Locator for many devices."""

from collections.abc import Collection, Sequence
from typing import Any

from radiofix_schemas.frames import FixFrame, Kind
from radiofix_worker.device.update import DeviceUpdate, Step
from radiofix_worker.pipeline.snapshot import SiteSnapshot


def locate_and_track(
    updates: Sequence[DeviceUpdate], snapshot: SiteSnapshot, offline: Collection[str]
) -> None:
    """Work in rounds: every device's first scan at once, then every second scan, and so on."""
    turn = 0
    while updates := [update for update in updates if len(update.steps) > turn]:
        located: dict[Kind, list[tuple[DeviceUpdate, Step]]] = {}
        for update in updates:
            step = update.steps[turn]
            if step.gap is None:
                update.answer_late(step)
            elif isinstance(step.content, FixFrame):
                inside = [(floor, name) for floor, name, _ in update.state.presence.zones]
                update.answer(
                    step,
                    snapshot.shared_fix_zones.fix(step.content, inside),
                    None,
                    snapshot.site.earth,
                )
            elif step.kind and step.kind in snapshot.locators:
                located.setdefault(step.kind, []).append((update, step))
        for kind, pairs in located.items():
            _locate(pairs, kind, snapshot, offline if kind == "heard" else ())
        turn += 1


def _locate(
    pairs: list[tuple[DeviceUpdate, Any]],
    kind: Kind,
    snapshot: SiteSnapshot,
    offline: Collection[str],
) -> None:
    locator = snapshot.locators[kind]
    fixes, tracks = locator.step(
        [step.content for _, step in pairs],
        [step.gap for _, step in pairs],
        [update.state.track for update, _ in pairs],
        offline=offline,
        priors=[snapshot.priors.get(update.device) for update, _ in pairs]
        if snapshot.priors
        else None,
    )
    model, earth = locator.model.id, snapshot.site.earth
    for (update, step), fix, track in zip(pairs, fixes, tracks, strict=True):
        update.state.track = track
        update.answer(step, fix, model, earth)
