"""Locates all the scans of a batch at once, and then tracks each device's in their order."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Any

from radiofix_estimator.core.posterior import Located
from radiofix_estimator.core.scans import Scans
from radiofix_schemas.frames import FixFrame, Kind
from radiofix_worker.device.steps import Step, Tracked
from radiofix_worker.pipeline.snapshot import SiteSnapshot

_Group = tuple[Kind, frozenset[str]]  # a model, and the receivers that its scans say nothing of
_Turn = tuple[Tracked, Any, int]  # a device, its step, and the row of that among its group's scans


def locate_and_track(
    devices: Sequence[Tracked], snapshot: SiteSnapshot, offline: Collection[str]
) -> None:
    """Tracks go in rounds: every device's first step at once, then every second one, and so on."""
    groups: dict[_Group | None, list[_Turn]] = defaultdict(list)
    rounds: dict[tuple[int, _Group | None], list[_Turn]] = defaultdict(list)
    for device in devices:
        for number, step in enumerate(device.steps):
            members = groups[group := _group_of(step, snapshot)]
            members.append((device, step, len(members)))
            rounds[number, group].append(members[-1])

    alone, priors, earth = {}, snapshot.priors, snapshot.site.earth
    for group, turns in groups.items():
        if group:
            alone[group] = snapshot.locators[group[0]].locate_alone(
                _scans([step for _, step, _ in turns]),
                group[1].union(offline) if group[0] == "heard" else (),
                [priors.get(device.device) for device, _, _ in turns] if priors else None,
            )
            _unfix_moves(alone[group].located, turns)

    for (_, group), turns in sorted(rounds.items(), key=lambda each: each[0][0]):
        if not group:
            for device, step, _ in turns:
                _answer_unlocated(device, step, snapshot)
            continue
        locator, (owners, steps, rows) = snapshot.locators[group[0]], zip(*turns, strict=True)
        gaps, tracks = [step.gap for step in steps], [device.track for device in owners]
        after = locator.track(alone[group], rows, gaps, tracks)
        for device, step, (fix, track) in zip(owners, steps, after, strict=True):
            device.track = track
            device.answer(step, fix, locator.model.id, earth)


def _group_of(step: Step, snapshot: SiteSnapshot) -> _Group | None:
    """None for a step that no model locates."""
    if step.gap is None or not step.kind:
        return None
    if step.kind not in snapshot.locators:  # any model's tracker can answer a move
        return next(((kind, step.ignored) for kind in snapshot.locators if step.move_only), None)
    if step.partial and isinstance(step.content, dict):
        everyone = snapshot.locators[step.kind].model.transmitters
        silent = frozenset(everyone).difference(step.content, step.range or ())
        return step.kind, step.ignored | silent
    return step.kind, step.ignored


def _answer_unlocated(device: Tracked, step: Step, snapshot: SiteSnapshot) -> None:
    if step.gap is None:
        device.answer_late(step)
    elif isinstance(step.content, FixFrame):
        fix = snapshot.shared_fix_zones.fix(step.content, device.zones())
        device.answer(step, fix, None, snapshot.site.earth)


def _unfix_moves(located: Located, turns: Sequence[_Turn]) -> None:
    """A frame whose move was left out holds nothing, and would pass for a scan of a dead spot."""
    if rows := [row for _, step, row in turns if step.move_only]:
        located.fixed[rows] = located.outside[rows] = False


def _scans(steps: Sequence[Step]) -> Scans:
    scans = Scans.from_readings(list(map(_evidence, steps)))
    return scans.with_moves([s.move for s in steps]).with_ranges([s.range for s in steps])


def _evidence(step: Any) -> dict[str, float]:  # noqa: ANN401
    rssi: dict[str, float] = step.content
    return {name: rssi[name] for name in rssi.keys() - step.ignored} if step.ignored else rssi
