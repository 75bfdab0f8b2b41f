"""How a model's maps, which the survey made, stand to the transmitters of today."""

from dataclasses import dataclass, field

NOBODY = ""
"""In `Model.transmitters`, for a map whose transmitter has moved away and has no successor."""

Translation = tuple[list[int], dict[str, str], dict[str, float]]
"""The digests of some scans; the survey's id for each of theirs that differs; and their gains."""


@dataclass(frozen=True)
class Repairs:
    """The default is that of a model as it was fitted. See docs/guide/relearning.md."""

    surveyed: tuple[str, ...] = ()  # the survey's id of each map; any further maps were learnt
    gain: dict[str, float] = field(default_factory=dict)  # dB by which an id is above its map
    vanished: tuple[str, ...] = ()  # not hearing these is no evidence
    former: dict[str, str] = field(default_factory=dict)  # the survey's id, by each successor's
    declared: tuple[str, ...] = ()  # ids that a person gave their map
    translations: tuple[Translation, ...] = ()  # of survey scans that were made after a repair
