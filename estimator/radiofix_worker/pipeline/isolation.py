"""Keeping one device's fault from costing the others of its batch."""

from collections.abc import Callable
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def isolating_faults(
    work: Callable[[list[Item]], list[Result]],
    items: list[Item],
    failed: Callable[[Item, Exception], list[Result]],
) -> list[Result]:
    """Bisect on an exception. `failed` gets the item at fault, and gives its results."""
    try:
        return work(items)
    except Exception as error:  # noqa: BLE001
        if half := len(items) // 2:
            first = isolating_faults(work, items[:half], failed)
            return first + isolating_faults(work, items[half:], failed)
        return failed(items[0], error)
