"""`radiofix doctor`."""

import json
from collections import Counter
from typing import Annotated

import typer

from radiofix.options.store import KnownHistoryOption, SiteOptions
from radiofix_broker.commands import LinkOptions

_LABELS = {
    "ok": ("ok", "green"),
    "note": ("note", "blue"),
    "warning": ("WARN", "yellow"),
    "fault": ("FAULT", "red"),
}


def doctor(
    link: LinkOptions,
    where: SiteOptions,
    history: KnownHistoryOption = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the findings as JSON.")] = False,
) -> None:
    """Check a site from store to subscriber, and name each fix. Give it a worker's options."""
    from radiofix.doctor.visit import examine

    counts, findings = Counter[str](), []
    lines = examine(link.address(), link.site, lambda: where.open(create=False, history=history))
    for level, text, code, fix in lines:
        counts[level] += 1
        if code:
            findings.append({"code": code, "severity": level, "cause": text, "fix": fix})
        if not as_json:
            label, colour = _LABELS[level]
            tag = typer.style(f" [{code}]", dim=True) if code else ""
            typer.echo(f"{typer.style(label.ljust(5), colour)}  {_printable(text)}{tag}")
            if fix:
                typer.echo(f"       {_printable(fix[0].upper() + fix[1:])}.")
    faults, warnings = counts["fault"], counts["warning"]
    also = f", and {warnings} warning{'s' * (warnings != 1)}" if warnings else ""
    summary = f"{faults or 'No'} fault{'s' * (faults != 1)} found{also}."
    typer.echo(json.dumps({"findings": findings}, indent=1) if as_json else summary)
    raise typer.Exit(1 if faults else 0)


def _printable(text: str) -> str:
    """Devices write some of it."""
    return "".join(filter(str.isprintable, text))
