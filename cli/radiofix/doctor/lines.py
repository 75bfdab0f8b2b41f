"""The lines that `doctor` prints."""

from collections.abc import Iterator, Mapping
from typing import Literal, NamedTuple, Self

from radiofix_estimator.model import Model
from radiofix_schemas.changes import tally
from radiofix_schemas.frames import Kind
from radiofix_site.health.findings import Finding, Severity, named
from radiofix_site.health.parts import Parts, names_of
from radiofix_site.modelling.transmitters import transmitter_report
from radiofix_store import Store


class Line(NamedTuple):
    """Something that works, or one of the site's findings, or one about a connection."""

    level: Severity | Literal["ok"]
    text: str
    code: str = ""
    fix: str = ""

    @classmethod
    def of(cls, finding: Finding) -> Self:
        """One of the site's."""
        return cls(finding.severity, finding.cause, finding.code, finding.fix)


def describe_models(store: Store, models: Mapping[Kind, Model]) -> Iterator[Line]:
    """Those that serve, and their repairs."""
    for kind, model in models.items():
        yield Line(
            "ok", f"model {model.id} ({kind}) knows {len(model.transmitters):,} transmitters"
        )
        if repaired := transmitter_report(store, store.models.find(model.id)).repaired:
            text = f"repaired since its survey: {tally(repaired)}: `radiofix model show {model.id}`"
            yield Line("ok", text)


def describe_parts(parts: Parts) -> Iterator[Line]:
    """Those that work."""
    for kind, own in parts.items():
        if names := names_of(own, "working"):
            yield Line("ok", f"{named(kind, names, 'is', 'are')} online")
