"""How a site's transmitters differ from its survey, for `doctor`, Health and the metrics."""

from typing import NamedTuple

from radiofix_schemas.changes import Change, in_order
from radiofix_store import ModelFacts, Store
from radiofix_store.tables.relearning import Findings

_OFF = "The setting relearn is off, so recent scans are not compared with the model."
_NOT_YET = "Recent scans have not been compared with this model yet."


class TransmitterReport(NamedTuple):
    """About one model."""

    repaired: list[Change]  # since its survey
    found: Findings


def transmitter_report(store: Store, model: ModelFacts) -> TransmitterReport:
    """The model's repairs, and the findings of the last relearning round if it used this model."""
    found = store.relearning[model.kind].findings()
    if not found or found.model != model.id:
        caveat = _NOT_YET if store.site_settings.get().relearn else _OFF
        found = Findings(model=model.id, sampled=0, caveat=caveat)
    return TransmitterReport(in_order(model.repairs()), found)
