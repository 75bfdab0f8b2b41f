"""`mapping`: show what a gateway's mapping makes of a sample."""

import sys
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

import typer

from radiofix_agent.bridge.routes import Routes
from radiofix_agent.bridge.sources.mapping import read_mappings
from radiofix_broker.commands import DEFAULT_SITE
from radiofix_schemas.errors import RadiofixError
from radiofix_schemas.spreadsheet import Cells, write_csv


def mapping(
    file: Annotated[Path, typer.Argument(metavar="MAPPINGS", help="A TOML file of mappings.")],
    sample: Annotated[Path, typer.Argument(metavar="SAMPLE", help="One message's JSON.")],
    topic: Annotated[str, typer.Option(metavar="TOPIC", help="The topic that it came on.")],
) -> None:
    """Show the sightings that a gateway's mapping finds in a sample message."""
    routes = Routes(DEFAULT_SITE, read_mappings(file))
    if not (source := next(routes.matching(topic), None)):
        known = ", ".join(routes.filters)
        raise RadiofixError(f"no mapping takes the topic {topic}; they take {known}")
    payload = sample.read_text("utf-8-sig", errors="replace").encode()
    report = source.report(topic.split("/"), payload)
    for cause, count in report.skipped.items():
        typer.echo(f"Skipped {count}, as {cause}.", err=True)
    for path in sorted(report.unread):
        typer.echo(f"The field {path} is missing or cannot be read, so it is not used.", err=True)
    if not report.sightings:
        raise RadiofixError(f"the mapping {source.name} finds no sighting in {sample}")
    rows: list[Cells] = [("receiver", "device", "rssi", "address", "time", "range", "dx", "dy")]
    for one in report.sightings:
        time = None if one.t is None else datetime.fromtimestamp(one.t, UTC).isoformat()
        rows.append((*one[:4], time, one.range, *(one.move or (None, None))))
    write_csv(sys.stdout, rows)
