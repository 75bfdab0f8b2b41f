"""Answering every step of a batch, with one call to a locator for all devices at a time."""

from collections.abc import Collection, Sequence
from typing import Any

from radiofix_schemas.frames import FixFrame, Kind
from radiofix_worker.setup import Setup
from radiofix_worker.update import Step, Update


def answer_all(updates: Sequence[Update], setup: Setup, down: Collection[str]) -> None:
    """Take each device's first step, then each one's second, and so on."""
    turn = 0
    while updates := [update for update in updates if len(update.steps) > turn]:
        located: dict[Kind, list[tuple[Update, Step]]] = {}
        for update in updates:
            step = update.steps[turn]
            if step.gap is None:
                update.answer_late(step)
            elif isinstance(step.content, FixFrame):
                inside = [(floor, name) for floor, name, _ in update.record.zones]
                update.answer(step, setup.shared.fix(step.content, inside), None, setup.site.earth)
            elif step.kind and step.kind in setup.locators:
                located.setdefault(step.kind, []).append((update, step))
        for kind, pairs in located.items():
            _locate(pairs, kind, setup, down if kind == "heard" else ())
        turn += 1


def _locate(
    pairs: list[tuple[Update, Any]], kind: Kind, setup: Setup, offline: Collection[str]
) -> None:
    locator = setup.locators[kind]
    fixes, tracks = locator.step(
        [step.content for _, step in pairs],
        [step.gap for _, step in pairs],
        [update.record.track for update, _ in pairs],
        offline=offline,
        priors=[setup.priors.get(update.device) for update, _ in pairs] if setup.priors else None,
    )
    model, earth = locator.model.id, setup.site.earth
    for (update, step), fix, track in zip(pairs, fixes, tracks, strict=True):
        update.record.track = track
        update.answer(step, fix, model, earth)
