"""What a check reports, and the codes that it may use."""

from collections.abc import Collection
from typing import Literal, NamedTuple

from radiofix_estimator.core.text import list_names

Severity = Literal["fault", "warning", "note"]
"""A fault stops locations or alerts, or puts data at risk. A warning makes some results wrong or
missing. A note explains what may well be in order, such as everybody having left."""

_CODES: dict[Severity, str] = {
    "fault": """
        no_worker worker_problem worker_models worker_clock worker_error service_failed
        store_at_risk history_down history_left webhook_disabled webhook_failing
        model_unusable no_scan_model no_tag_model model_misfit device_limit shared_name
        no_receivers all_receivers_down receivers_unknown
        floors_unmatched rooms_off_survey rule_cannot_fire
    """,
    "warning": """
        bridge_down receivers_down receivers_deaf receivers_unused receivers_missing part_problem
        nothing_enrolled never_heard id_changed all_outside empty_scans bad_frames scans_dropped
        alerts_behind areas_off_survey rule_no_time_zone transmitters_changed survey_needed
        radio_misplaced history_thinned history_moving webhook_copied
    """,
    "note": """
        not_set_up no_devices agents_offline receivers_quiet devices_elsewhere tags_faint
        long_unheard no_rooms floor_not_surveyed relearning_doubt
    """,
}
SEVERITIES = {code: severity for severity, codes in _CODES.items() for code in codes.split()}
"""By code, the worst first. Programs rely on the codes, so none is ever renamed."""

_RANKS = {code: rank for rank, code in enumerate(SEVERITIES)}
_MOST_NAMES = 5


class Finding(NamedTuple):
    """`cause` and `fix` are clauses for a person, with any command in backticks."""

    code: str
    cause: str
    fix: str

    @property
    def severity(self) -> Severity:
        """It follows from the code."""
        return SEVERITIES[self.code]

    @property
    def rank(self) -> int:
        """Its place in a list that starts with the worst."""
        return _RANKS[self.code]

    def __str__(self) -> str:
        return f"{self.cause}: {self.fix}"


def listed(names: Collection[str]) -> str:
    """The first few, as in `a, b and 3 more`."""
    return list_names(sorted(names), _MOST_NAMES)


def named(noun: str, names: Collection[str], one: str = "", several: str = "") -> str:
    """A clause's subject and verb, as in `the tag a is` or `7 tags (a, b and 5 more) are`."""
    if len(names) == 1:
        return f"the {noun} {listed(names)} {one}".rstrip()
    return f"{len(names):,} {noun}s ({listed(names)}) {several}".rstrip()
