"""Transmitters that are not as a survey found them, as models and reports list them."""

from collections import Counter
from collections.abc import Iterable
from typing import Literal, NamedTuple, get_args

What = Literal["replaced", "moved", "shifted", "vanished", "returned", "appeared", "undone"]

CALIBRATION = " calibration"
"""Among the ids whose repair was rolled back, it stands for a calibration. No id is spelt so."""


class Change(NamedTuple):
    """One transmitter, or one receiver of a model of the kind "heard"."""

    transmitter: str
    what: What
    evidence: str
    former: str = ""  # the id whose map it takes

    def __str__(self) -> str:
        return f"{self.transmitter} {self.what}: {self.evidence}"


def in_order(changes: Iterable[Change]) -> list[Change]:
    """Those that matter most come first."""
    return sorted(changes, key=lambda one: (get_args(What).index(one.what), one.transmitter))


def tally(changes: Iterable[Change]) -> str:
    """As in `12 replaced, 1 vanished`."""
    counts = Counter(one.what for one in in_order(changes))
    return ", ".join(f"{count:,} {what}" for what, count in counts.items())
